constexpr int included = 16;
