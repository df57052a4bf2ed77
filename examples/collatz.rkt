#lang racket/base

;; Which start below 10,000 has the longest Collatz sequence? One thread follows each.

(require racket/list anymetal)

(define source #<<METAL
kernel void collatz(device uint* steps, uint i [[thread_position_in_grid]]) {
    uint count = 0;
    for (ulong n = i; n > 1; count++) n = n % 2 ? 3 * n + 1 : n / 2;
    steps[i] = count;
}
METAL
  )

(define (steps-in-racket n)
  (if (<= n 1) 0 (add1 (steps-in-racket (if (odd? n) (add1 (* 3 n)) (quotient n 2))))))

(define steps (make-buffer 10000 #:type 'uint))
(kernel-run (library-kernel (compile-library source) 'collatz) steps #:threads 10000)

(define found (buffer->list steps))
(unless (equal? found (build-list 10000 steps-in-racket))
  (error "the kernel and Racket disagree"))

(define most (apply max found))
(printf "~a takes ~a steps\n" (index-of found most) most)
