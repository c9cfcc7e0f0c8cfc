/* Stands in for a library of which colltune sees only the file name or one symbol, such as a GPU's driver. */
#ifndef SYMBOL
#define SYMBOL there_is_nothing_here
#endif
int SYMBOL;
