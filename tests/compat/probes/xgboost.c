// XGBoost: trains, and predicts
// conda: libxgboost=*=cpu*
// flags: -lxgboost
// answer: 0 10

#include <xgboost/c_api.h>

#include "probe.h"

const char* probe(void) {
  DMatrixHandle data;
  BoosterHandle booster;
  REQUIRE(XGDMatrixCreateFromMat((float[]){0, 0, 1, 1}, 4, 1, -1, &data) == 0);
  XGDMatrixSetFloatInfo(data, "label", (float[]){0, 0, 10, 10}, 4);
  REQUIRE(XGBoosterCreate(&data, 1, &booster) == 0);
  for (int round = 0; round < 20; ++round) XGBoosterUpdateOneIter(booster, round, data);
  bst_ulong count;
  const float* predicted;
  REQUIRE(XGBoosterPredict(booster, data, 0, 0, 0, &count, &predicted) == 0);
  return answer("%.0f %.0f", predicted[0], predicted[3]);
}
