# cmake -DWEB=FOLDER -DOUTPUT=FILE.c -P embed.cmake
# Joins the page, its styles and its modules into one text, and writes that as a C array.
#
# Each module becomes a function that returns its exports. That works for the two forms that web/
# keeps to: `import { a, b } from "../folder/name.js";`
# and `export` before a declaration.
cmake_minimum_required(VERSION 3.21)

set(import "\nimport ({[^}]*}) from \"(\\.\\.?/[a-z_/]+)\\.js\"")
set(export "\nexport (async function|function|class|const) ([A-Za-z_0-9]+)")

# A module may import from its own folder and from those before it. main.js may import any.
set(folders data ui tables timeline profile details)

function(check_folders importer imported)
  cmake_path(GET importer PARENT_PATH from)
  cmake_path(GET imported PARENT_PATH to)
  list(FIND folders "${from}" from_place)
  list(FIND folders "${to}" to_place)
  if(from AND (to_place EQUAL -1 OR to_place GREATER from_place))
    message(FATAL_ERROR "web/${importer}.js may not import web/${imported}.js")
  endif()
endfunction()

# Appends a module to the property `script`, after those that it imports.
function(add_module name importers)
  get_property(added GLOBAL PROPERTY added)
  if(name IN_LIST added)
    return()
  elseif(name IN_LIST importers)
    message(FATAL_ERROR "web/${name}.js imports itself, through: ${importers}")
  endif()

  file(READ ${WEB}/${name}.js code)
  string(REGEX MATCHALL "${import}" imports "${code}")
  list(TRANSFORM imports REPLACE "${import}" "\\2")
  cmake_path(GET name PARENT_PATH folder)
  foreach(written ${imports})
    cmake_path(APPEND folder ${written} OUTPUT_VARIABLE imported)
    cmake_path(NORMAL_PATH imported)
    check_folders(${name} ${imported})
    add_module(${imported} "${importers};${name}")
    string(REPLACE " from \"${written}.js\"" " from \"./${imported}.js\"" code "${code}")
  endforeach()

  string(REGEX MATCHALL "${export}" exports "${code}")
  list(TRANSFORM exports REPLACE "${export}" "\\2")
  list(JOIN exports ", " exports)
  string(REGEX REPLACE "${import}" "\nconst \\1 = modules[\"\\2\"]" code "${code}")
  string(REGEX REPLACE "${export}" "\n\\1 \\2" code "${code}")
  if(code MATCHES "(^|\n)(import|export) |</script|<!--")
    message(FATAL_ERROR "web/${name}.js cannot be embedded, because of: ${CMAKE_MATCH_0}")
  endif()
  set_property(GLOBAL APPEND PROPERTY added ${name})
  set_property(GLOBAL APPEND_STRING PROPERTY script
               "modules[\"./${name}\"] = (() => {\n${code}return { ${exports} };\n})();\n")
endfunction()

add_module(main "")
get_property(script GLOBAL PROPERTY script)
file(GLOB sheets ${WEB}/*.css)
foreach(sheet ${sheets})
  file(READ ${sheet} rules)
  string(APPEND style "${rules}")
endforeach()

file(READ ${WEB}/page.html page)
string(REPLACE "<!--style-->" "<style>\n${style}</style>" page "${page}")
string(REPLACE "<!--script-->" "<script type=\"module\">\nconst modules = {};\n${script}</script>"
       page "${page}")
string(HEX "${page}" bytes)
string(REGEX REPLACE "(................................)" "\\1\n" bytes "${bytes}")
string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${bytes}")
file(WRITE ${OUTPUT} "const unsigned char page_template[] = {\n${bytes}0};\n")
