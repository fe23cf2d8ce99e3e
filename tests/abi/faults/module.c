// A module that could be unloaded, with a callback for the library to keep it for.
void ignore(void* unused) { (void)unused; }
