// GDAL: writes a GeoTIFF with an EPSG code, and reads it
// conda: libgdal-core
// flags: -lgdal
// answer: WGS 84 / UTM zone 33N, with data

#include <cpl_conv.h>
#include <gdal.h>
#include <ogr_srs_api.h>

#include "probe.h"

const char* probe(void) {
  GDALAllRegister();
  OGRSpatialReferenceH zone = OSRNewSpatialReference(NULL);
  REQUIRE(OSRImportFromEPSG(zone, 32633) == OGRERR_NONE);
  GDALDatasetH image =
      GDALCreate(GDALGetDriverByName("GTiff"), "/vsimem/a.tif", 8, 8, 1, GDT_Byte, NULL);
  GDALSetSpatialRef(image, zone);
  GDALClose(image);
  image = GDALOpen("/vsimem/a.tif", GA_ReadOnly);
  return answer("%s, %s data", OSRGetName(GDALGetSpatialRef(image)),
                CPLFindFile("gdal", "gdalvrt.xsd") != NULL ? "with" : "without");
}
