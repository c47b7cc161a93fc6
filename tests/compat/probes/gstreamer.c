// GStreamer: runs a pipeline of plugins
// debian: libgstreamer1.0-dev
// pkg-config: gstreamer-1.0
// answer: eos

#include <gst/gst.h>

#include "probe.h"

const char* probe(void) {
  gst_init(NULL, NULL);
  GstElement* pipeline = gst_parse_launch("fakesrc num-buffers=9 ! queue ! fakesink", NULL);
  REQUIRE(pipeline != NULL);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  GstMessage* end = gst_bus_timed_pop_filtered(gst_element_get_bus(pipeline), 30 * GST_SECOND,
                                               GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  REQUIRE(end != NULL);
  return GST_MESSAGE_TYPE_NAME(end);
}
