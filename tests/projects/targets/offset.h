constexpr int offset = 100;
