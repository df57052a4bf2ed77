#lang racket/base

;; What the tests share. They use the default device, so ANYMETAL_DEVICE chooses it.

(require racket/promise racket/runtime-path racket/string rackunit anymetal)
(provide kernels-file kernel-named uints check-fails check-refused check-violation
         test-unless-on)

(define-runtime-path kernels-file "../../../tests/bindings/kernels.metal")

(define library (delay (load-library kernels-file)))

(define (kernel-named name) (library-kernel (force library) name))

(define (uints . items) (list->buffer items #:type 'uint))

(define-syntax-rule (check-fails kind? expression part ...)
  (let ([outcome (with-handlers ([exn:fail? values]) expression)])
    (check-pred kind? outcome)
    (check string-contains? (exn-message outcome) part) ...))

(define-syntax-rule (check-refused expression part ...)
  (check-fails exn:fail:metal:argument? expression part ...))

(define-syntax-rule (check-violation expression part ...)
  (check-fails exn:fail:contract? expression part ...))

(define-syntax-rule (test-unless-on (back-end ...) reason name body ...)
  (if (member (car (string-split (device-id (default-device)) ":")) '(back-end ...))
      (printf "skipped: ~a, since ~a\n" name reason)
      (test-case name body ...)))
