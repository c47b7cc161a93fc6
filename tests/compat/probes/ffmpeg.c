// FFmpeg: encodes a frame as H.264
// debian: libavcodec-dev
// flags: -lavcodec -lavutil
// answer: 00000001

#include <libavcodec/avcodec.h>

#include "probe.h"

const char* probe(void) {
  av_log_set_level(AV_LOG_ERROR);
  AVCodecContext* encoder = avcodec_alloc_context3(avcodec_find_encoder(AV_CODEC_ID_H264));
  AVFrame* frame = av_frame_alloc();
  frame->width = frame->height = encoder->width = encoder->height = 64;
  frame->format = encoder->pix_fmt = AV_PIX_FMT_GRAY8;
  encoder->time_base = (AVRational){1, 25};
  REQUIRE(avcodec_open2(encoder, NULL, NULL) == 0 && av_frame_get_buffer(frame, 0) == 0);
  memset(frame->data[0], 128, frame->linesize[0] * 64);
  avcodec_send_frame(encoder, frame);
  avcodec_send_frame(encoder, NULL);
  AVPacket* packet = av_packet_alloc();
  REQUIRE(avcodec_receive_packet(encoder, packet) == 0);
  avcodec_free_context(&encoder);
  return in_hex(packet->data);
}
