// OpenCV: blurs an image, and encodes and decodes it
// conda: libopencv=*=headless*
// flags: -I/opt/conda/include/opencv4 -lopencv_imgcodecs -lopencv_imgproc -lopencv_core
// answer: 25

#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include "probe.h"

const char* probe() {
  cv::Mat image = cv::Mat::zeros(1024, 1024, CV_8U);
  image.at<uchar>(100, 100) = 250;
  cv::GaussianBlur(image, image, {5, 5}, 0);
  std::vector<uchar> png;
  REQUIRE(cv::imencode(".png", image, png));
  return answer("%d", cv::countNonZero(cv::imdecode(png, cv::IMREAD_GRAYSCALE)));
}
