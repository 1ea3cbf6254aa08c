# cmake -DINPUT=FILE -DOUTPUT=FILE -P embed.cmake: a file's bytes as the items of a C array.
file(READ ${INPUT} digits HEX)
string(REGEX REPLACE "(................................)" "\\1\n" digits "${digits}")
string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," digits "${digits}")
file(WRITE ${OUTPUT} "${digits}\n")
