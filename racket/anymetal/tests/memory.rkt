#lang racket/base

;; Memory stays flat with no help from the program, and sizes are 64-bit.

(require rackunit anymetal "common.rkt")

(define increment (kernel-named 'increment))

;; The system's view, since Racket's own leaves out the library.
(define (resident-mebibytes)
  (call-with-input-file "/proc/self/status"
    (lambda (port)
      (define digits (cadr (regexp-match #px"VmRSS:\\s*(\\d+)" port)))
      (/ (string->number (bytes->string/utf-8 digits)) 1024.0))))

(define (settled-mebibytes)
  (for ([_ 3])
    (collect-garbage)
    (sync (system-idle-evt)))
  (resident-mebibytes))

(test-unless-on ("metal") "macOS has no /proc"
  "memory is flat over a million launches, half of them failing"
  (define x (uints 0))
  (define (launch rounds)
    (for ([n (in-range rounds)])
      (kernel-run increment x #:threads 1)
      (with-handlers ([exn:fail:metal:argument? void]) (kernel-run increment n #:threads 1)))
    (settled-mebibytes))
  (define before (launch 20000))
  ;; The smallest block that could leak takes 32 bytes, which would make 15 MiB.
  (check < (- (launch 480000) before) 12)
  (check-equal? (buffer->list x) '(500000)))

(test-unless-on ("metal") "macOS has no /proc"
  "the collector keeps up with 10,000 rounds of 1 MiB"
  (define data (buffer->cvector (make-buffer (expt 2 18) #:type 'uint)))
  (define before (settled-mebibytes))
  (define peak
    (for/fold ([peak 0]) ([n (in-range 10000)])
      (define x (cvector->buffer data))
      (kernel-run increment (if (even? n) x (buffer-view x 1)) #:threads 1)
      (max peak (resident-mebibytes))))
  (check < (- peak before) 500))

(test-unless-on ("metal") "not every Mac has buffers so large"
  "data lies past 4 GiB"
  (define index (add1 (expt 2 30)))
  (define x (make-buffer (add1 index) #:type 'uint))
  (kernel-run (kernel-named 'poke) x index #:threads 1)
  (check-equal? (buffer->list (buffer-view x 1 #:offset (* 4 index))) '(7))
  (check-equal? (buffer->list (buffer-view x 2)) '(0 0))
  (buffer-release! x))
