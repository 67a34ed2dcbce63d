# Sluice's side of test/e2e/test_languages.py. The Go program beside it is the other side.
add_executable(language_replay sluice/replay.c)
target_link_libraries(language_replay PRIVATE sluice_lang)
