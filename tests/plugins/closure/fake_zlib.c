/* Goes by the soname of a library that the worker has too. */
const char* zlibVersion(void) { return VERSION; }
