// The C++ bridges, each against the real library.
#include <gtest/gtest.h>

#include <vector>

#include "tensorbuf/bridges/eigen.hpp"
#include "tensorbuf/bridges/onnxruntime.hpp"
#include "tensorbuf/bridges/opencv.hpp"
#include "tensorbuf/bridges/tensorflow.hpp"
#include "tensorbuf/bridges/tflite.hpp"

// TensorFlow Lite's package lacks a header that its c_api.h includes.
extern "C" {
struct TfLiteModel;
struct TfLiteInterpreter;
TfLiteModel* TfLiteModelCreateFromFile(const char* path);
void TfLiteModelDelete(TfLiteModel* model);
TfLiteInterpreter* TfLiteInterpreterCreate(const TfLiteModel* model, const void* options);
void TfLiteInterpreterDelete(TfLiteInterpreter* interpreter);
TfLiteStatus TfLiteInterpreterAllocateTensors(TfLiteInterpreter* interpreter);
TfLiteStatus TfLiteInterpreterInvoke(TfLiteInterpreter* interpreter);
TfLiteTensor* TfLiteInterpreterGetInputTensor(const TfLiteInterpreter* interpreter, int32_t index);
const TfLiteTensor* TfLiteInterpreterGetOutputTensor(const TfLiteInterpreter* interpreter,
                                                     int32_t index);
TfLiteStatus TfLiteInterpreterSetCustomAllocationForTensor(TfLiteInterpreter* interpreter,
                                                           int index,
                                                           const TfLiteCustomAllocation* allocation,
                                                           int64_t flags);
}

namespace {

namespace tb = tensorbuf;
using Floats = std::vector<float>;

tb::Tensor counting(const tb::Dims& dims) {
  tb::Tensor tensor = tb::Tensor::allocate(TB_FLOAT32, dims);
  for (float next = 0; float& value : tensor.span<float>()) value = next++;
  return tensor;
}

class Bridges : public testing::Test {
  void TearDown() override { EXPECT_EQ(TB_LiveHandleCount(), 0); }
};

TEST_F(Bridges, TensorFlow) {
  const tb::Tensor ours = counting({2, 3});
  tb::TfTensor theirs = tb::to_tensorflow(ours);
  EXPECT_EQ(TF_TensorData(theirs.get()), ours.data());
  EXPECT_EQ(TF_TensorType(theirs.get()), TF_FLOAT);
  EXPECT_EQ(TF_Dim(theirs.get(), 1), 3);
  const tb::Tensor back = tb::from_tensorflow(theirs.release());
  EXPECT_EQ(back.data(), ours.data());
  EXPECT_EQ(back.dims(), ours.dims());
  EXPECT_EQ(tb::from_tensorflow(tb::to_tensorflow(ours.transpose()).release()).to_vector<float>(),
            (Floats{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(tb::from_tensorflow(tb::to_tensorflow(counting({0, 2})).release()).dims(),
            (tb::Dims{0, 2}));
  EXPECT_THROW(tb::to_tensorflow(ours.clone(TB_INT4)), tb::Error);
  EXPECT_THROW(tb::to_tensorflow(ours.clone(TB_INT8).with_quantization({{2}})), tb::Error);
  EXPECT_THROW(tb::from_tensorflow(TF_AllocateTensor(TF_QINT8, nullptr, 0, 1)), tb::Error);
}

TEST_F(Bridges, OnnxRuntime) {
  const auto square = [](const tb::Tensor& x) {
    const Ort::Env environment;
    Ort::Session session(environment, MODELS "/square.onnx", {});
    const char *input_name = "x", *output_name = "y";
    const Ort::Value input = tb::to_onnxruntime(x);
    return tb::from_onnxruntime(
        std::move(session.Run({}, &input_name, &input, 1, &output_name, 1)[0]));
  };
  const tb::Tensor ours = counting({4});
  EXPECT_EQ(square(ours).to_vector<float>(), (Floats{0, 1, 4, 9}));
  EXPECT_EQ(square(ours.slice(0, 3, 2, -2)).to_vector<float>(), (Floats{9, 1}));
  EXPECT_EQ(square(counting({0})).dims(), tb::Dims{0});
  EXPECT_EQ(tb::from_onnxruntime(tb::to_onnxruntime(ours)).data(), ours.data());
  const Ort::Value orphan = tb::to_onnxruntime(counting({3}));
  EXPECT_EQ(orphan.GetTensorData<float>()[2], 2);

  const int64_t one = 1;
  Ort::Value words = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), &one, 1,
                                              ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING);
  words.FillStringTensorElement("word", 0);
  const tb::Tensor strings = tb::from_onnxruntime(std::move(words));
  EXPECT_EQ(strings.string_at(0), "word");
  EXPECT_THROW(tb::to_onnxruntime(strings), tb::Error);
  EXPECT_THROW(tb::from_onnxruntime(Ort::Value(nullptr)), tb::Error);
}

TEST_F(Bridges, TensorFlowLite) {
  // The model dequantizes eight int8 values with a scale of 0.5 and a zero point of 1.
  const tb::Tensor own_output = counting({8});
  TfLiteModel* model = TfLiteModelCreateFromFile(MODELS "/dequantize.tflite");
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, nullptr);
  ASSERT_NE(interpreter, nullptr);
  EXPECT_THROW(tb::from_tflite(*TfLiteInterpreterGetInputTensor(interpreter, 0)), tb::Error);
  const TfLiteCustomAllocation allocation = tb::to_tflite(own_output);
  ASSERT_EQ(TfLiteInterpreterSetCustomAllocationForTensor(interpreter, 1, &allocation, 0),
            kTfLiteOk);
  ASSERT_EQ(TfLiteInterpreterAllocateTensors(interpreter), kTfLiteOk);

  const tb::Tensor input = tb::from_tflite(*TfLiteInterpreterGetInputTensor(interpreter, 0));
  input.copy_from(counting({16}).slice(0, 14, 8, -2));
  EXPECT_EQ(input.name(), "x");
  EXPECT_EQ(TfLiteInterpreterGetInputTensor(interpreter, 0)->data.int8[0], 29);
  ASSERT_EQ(TfLiteInterpreterInvoke(interpreter), kTfLiteOk);
  EXPECT_EQ(own_output.to_vector<float>(), (Floats{14, 12, 10, 8, 6, 4, 2, 0}));
  const tb::Tensor output = tb::from_tflite(*TfLiteInterpreterGetOutputTensor(interpreter, 0));
  EXPECT_EQ(output.data(), own_output.data());
  const tb::Tensor misaligned = own_output.slice(0, 1, 2);
  EXPECT_THROW(tb::to_tflite(misaligned), tb::Error);
  TfLiteInterpreterDelete(interpreter);
  TfLiteModelDelete(model);
}

TEST_F(Bridges, Eigen) {
  const tb::Tensor ours = counting({2, 3}), turned = ours.transpose(), column = ours.index(1, 2);
  const Eigen::MatrixXf product =
      tb::to_eigen<const float>(ours) * tb::to_eigen<const float>(turned);
  EXPECT_EQ(tb::from_eigen(product).to_vector<float>(), (Floats{5, 14, 14, 50}));
  tb::to_eigen<float>(column) *= -1;
  EXPECT_EQ(ours.to_vector<float>(), (Floats{0, 1, -2, 3, 4, -5}));
  const tb::Tensor reversed = ours.slice(1, 2, 3, -1);
  EXPECT_EQ(tb::from_eigen(tb::to_eigen<const float>(reversed).row(1)).to_vector<float>(),
            (Floats{-5, 4, 3}));

  const tb::Tensor repeated = ours.index(0, 0).broadcast({2, 3});
  EXPECT_THROW(tb::to_eigen<const float>(repeated), tb::Error);

  Eigen::MatrixXd by_columns = tb::to_eigen<const float>(ours).cast<double>();
  const double* const address = by_columns.data();
  const tb::Tensor taken = tb::from_eigen(std::move(by_columns));
  EXPECT_EQ(taken.spec().data, address);
  EXPECT_EQ(taken.to_vector<float>(), ours.to_vector<float>());
  EXPECT_EQ(tb::from_eigen(Eigen::Vector3i(1, 2, 3)).dims(), tb::Dims{3});
  EXPECT_EQ(tb::from_eigen(Eigen::MatrixXf(0, 2)).dims(), (tb::Dims{0, 2}));
}

TEST_F(Bridges, OpenCv) {
  const tb::Tensor image = counting({2, 3, 2});
  cv::Mat crop = tb::to_opencv(image.slice(1, 1, 2));
  EXPECT_EQ(crop.type(), CV_32FC2);
  EXPECT_EQ(cv::sum(crop)[1], 3 + 5 + 9 + 11);
  crop.row(1).setTo(0);
  EXPECT_EQ(image.index(2, 0).to_vector<float>(), (Floats{0, 2, 4, 6, 0, 0}));
  tb::to_opencv(image.read_only()).setTo(7);
  EXPECT_EQ(tb::to_opencv(image.index(2, 0).transpose()).at<float>(0, 1), 6);
  const cv::Mat orphan = tb::to_opencv(counting({2, 2})).col(1);
  EXPECT_EQ(orphan.at<float>(1, 0), 3);

  const tb::Tensor pixels =
      tb::from_opencv(cv::Mat(4, 5, CV_8UC3, cv::Scalar(1, 2, 3))(cv::Rect(3, 2, 2, 2)));
  EXPECT_EQ(pixels.strides(), (tb::Dims{15, 3, 1}));
  EXPECT_EQ(pixels.index(0, 1).to_vector<float>(), (Floats{1, 2, 3, 1, 2, 3}));
  EXPECT_EQ(tb::from_opencv(cv::Mat()).element_count(), 0);
  EXPECT_THROW(tb::to_opencv(image.clone(TB_INT64)), tb::Error);
}

}  // namespace
