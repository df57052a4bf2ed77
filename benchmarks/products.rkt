#lang racket/base

;; Times two products of a matrix and a column, on the default device and in plain Racket.

(require (only-in ffi/unsafe _float) ffi/cvector racket/cmdline racket/flonum racket/format
         anymetal anymetal/metal-ffi)

(define-values (long short)
  (command-line #:args ([long "100000"] [short "1000"])
                (apply values
                       (for/list ([text (list long short)])
                         (define length (string->number text))
                         (if (exact-positive-integer? length)
                             length
                             (raise-user-error 'products "not a length: ~a" text))))))

(define config (initialize-metal metallib-path))

;; Whole numbers up to 3, so that float's sums are exact and the results can be compared with `=`.
(define (random-row length)
  (for/flvector #:length length ([_ (in-range length)]) (->fl (random 4))))

(define (upload rows columns)
  (define data (make-cvector _float (* (vector-length rows) columns)))
  (for ([row (in-vector rows)] [start (in-range 0 +inf.0 columns)])
    (for ([x (in-flvector row)] [n (in-naturals start)]) (cvector-set! data n x)))
  (cvector->mmatrix config data columns))

(define (racket-product rows column)
  (for/flvector #:length (vector-length rows) ([row (in-vector rows)])
    (for/fold ([sum 0.0]) ([a (in-flvector row)] [b (in-flvector column)])
      (fl+ sum (fl* a b)))))

;; The result of a first run, which also compiles, and the median of five more in milliseconds.
(define (measure run)
  (define result (run))
  (collect-garbage)
  (define times
    (for/list ([_ 5])
      (define start (current-inexact-monotonic-milliseconds))
      (run)
      (- (current-inexact-monotonic-milliseconds) start)))
  (values result (list-ref (sort times <) 2)))

(printf "~a (~a)\n" (device-id (default-device)) (device-name (default-device)))
(for ([height (list long short)] [width (list short long)])
  (define rows (build-vector height (lambda (_) (random-row width))))
  (define column (random-row width))
  (define a (upload rows width))
  (define b (list->mmatrix config (for/list ([x (in-flvector column)]) (list x))))
  (define-values (expected plain) (measure (lambda () (racket-product rows column))))
  (define-values (found ours) (measure (lambda () (compute-mat-mul config a b))))
  (unless (for/and ([row (in-list (mmatrix->list found))] [x (in-flvector expected)]) (= (car row) x))
    (error 'products "the results differ"))
  (printf "[~a x ~a] [~a x 1]: Racket ~a ms, anymetal ~a ms\n"
          height width width (~r plain #:precision 1) (~r ours #:precision 1)))
