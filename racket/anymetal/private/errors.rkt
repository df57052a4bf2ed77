#lang racket/base

;; The exceptions, and their making from the C library's last error.

(require ffi/unsafe "c.rkt")
(provide (struct-out exn:fail:metal)
         (struct-out exn:fail:metal:compile)
         (struct-out exn:fail:metal:argument)
         (struct-out exn:fail:metal:kernel)
         (struct-out exn:fail:metal:device)
         (struct-out diagnostic)
         read-diagnostics
         refuse
         raise-last-error)

(struct diagnostic (severity message file line column) #:transparent)

(struct exn:fail:metal exn:fail ())
(struct exn:fail:metal:compile exn:fail:metal (diagnostics))
(struct exn:fail:metal:argument exn:fail:metal ())
(struct exn:fail:metal:kernel exn:fail:metal ())
(struct exn:fail:metal:device exn:fail:metal ())

(define (fail make who text . fields)
  (raise (apply make (format "~a: ~a" who text) (current-continuation-marks) fields)))

(define (refuse who template . parts)
  (fail exn:fail:metal:argument who (apply format template parts)))

(define (raise-last-error who)
  (define last (am_last_error))
  (define text (am_error-message last))
  (case (am_error-status last)
    [(compile)
     (fail exn:fail:metal:compile who text
           (read-diagnostics (am_error-diagnostics last) (am_error-diagnostic_count last)))]
    [(argument) (fail exn:fail:metal:argument who text)]
    [(kernel) (fail exn:fail:metal:kernel who text)]
    [(device) (fail exn:fail:metal:device who text)]
    [else (fail exn:fail:metal who text)]))

(define (read-diagnostics pointers count)
  (for/list ([n (in-range count)])
    (define found (ptr-ref pointers _am_diagnostic-pointer n))
    (define file (am_diagnostic-file found))
    (diagnostic (am_diagnostic-severity found)
                (am_diagnostic-message found)
                file
                (and file (am_diagnostic-line found))
                (and file (am_diagnostic-column found)))))
