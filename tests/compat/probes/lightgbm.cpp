// LightGBM: trains, and predicts
// conda: liblightgbm=*=cpu*
// flags: -l_lightgbm
// answer: 0 10

#include <LightGBM/c_api.h>

#include "probe.h"

const char* probe() {
  const char* settings = "min_data_in_leaf=1 min_data_in_bin=1 verbose=-1";
  const float x[] = {0, 0, 1, 1}, y[] = {0, 0, 10, 10};
  DatasetHandle data;
  BoosterHandle booster;
  REQUIRE(LGBM_DatasetCreateFromMat(x, C_API_DTYPE_FLOAT32, 4, 1, 1, settings, nullptr, &data) ==
          0);
  LGBM_DatasetSetField(data, "label", y, 4, C_API_DTYPE_FLOAT32);
  REQUIRE(LGBM_BoosterCreate(data, settings, &booster) == 0);
  int is_done;
  for (int round = 0; round < 40; ++round) LGBM_BoosterUpdateOneIter(booster, &is_done);
  int64_t count;
  double predicted[4];
  LGBM_BoosterPredictForMat(booster, x, C_API_DTYPE_FLOAT32, 4, 1, 1, C_API_PREDICT_NORMAL, 0, -1,
                            "", &count, predicted);
  return answer("%.0f %.0f", predicted[0], predicted[3]);
}
