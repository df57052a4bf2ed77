// RUN: rewrite
// A `device` method gets an explicit object parameter. A member that a local may hide is left for `repair`.

struct S {
    int n, m;
    int get() const device { int m = 1; return n + m; }
    int get() thread { return n; }
};

// check: int get( this const __attribute__((address_space(1))) S& __am_self )
// sameln: int m = 1; return __am_this->n + m;
// nextln: template <class...> int get() { return n; }
