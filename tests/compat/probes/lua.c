// Lua: runs a coroutine
// debian: liblua5.4-dev
// pkg-config: lua5.4
// answer: 42

#include <lauxlib.h>
#include <lualib.h>

#include "probe.h"

const char* probe(void) {
  lua_State* lua = luaL_newstate();
  luaL_openlibs(lua);
  REQUIRE(luaL_dostring(lua, "return coroutine.wrap(function() coroutine.yield(6 * 7) end)()") ==
          0);
  return lua_tostring(lua, -1);
}
