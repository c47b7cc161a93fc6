// LuaJIT: compiles a loop that calls libc, and catches an error
// debian: libluajit-5.1-dev
// pkg-config: luajit
// answer: 500500

#include <lauxlib.h>
#include <lualib.h>

#include "probe.h"

const char* probe(void) {
  lua_State* lua = luaL_newstate();
  luaL_openlibs(lua);
  REQUIRE(luaL_dostring(lua,
                        "local ffi, sum = require 'ffi', 0; ffi.cdef 'int abs(int)'\n"
                        "for i = 1, 1000 do sum = sum + ffi.C.abs(-i) end\n"
                        "return select(2, pcall(error, sum, 0))") == 0);
  return lua_tostring(lua, -1);
}
