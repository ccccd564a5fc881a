#include "expect.h"

int from_language();

int main() { expect("HIP language", from_language(), 9); }
