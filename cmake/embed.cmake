# Turns the file INPUT into OUTPUT, a list of bytes to #include in a C array's initialiser.
# usage: cmake -DINPUT=... -DOUTPUT=... -P embed.cmake

file(READ ${INPUT} bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1,\n" bytes "${bytes}")
file(WRITE ${OUTPUT} "${bytes}")
