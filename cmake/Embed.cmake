# Run by sluice_embed(): writes OUTPUT, a C table called SYMBOL of the FILES under ROOT.
set(rows "")
foreach(file ${FILES})
  file(RELATIVE_PATH name ${ROOT} ${file})
  file(READ ${file} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(APPEND rows "    {\"${name}\", \"${escaped}\"},\n")
endforeach()
file(WRITE ${OUTPUT}
     "#include \"base/embedded.h\"\n\nconst sl_embedded ${SYMBOL}[] = {\n${rows}    {0},\n};\n")
