// The SystemC library will not load unless the program or module exports this. Nothing calls it.
extern "C" __attribute__((visibility("default"), weak)) int sc_main(int /*argc*/,
                                                                    char ** /*argv*/) {
  return 1;
}
