#lang racket/base

;; Buffers and the built-in operations.

(require (only-in ffi/unsafe _pointer _uint16) ffi/cvector rackunit anymetal "common.rkt")

(test-case "each type keeps its extremes"
  (for ([row `((bool #t #f) (char -128 127) (uchar 0 255) (short -32768 32767) (ushort 0 65535)
               (int ,(- (expt 2 31)) ,(sub1 (expt 2 31))) (uint 0 ,(sub1 (expt 2 32)))
               (long ,(- (expt 2 63)) ,(sub1 (expt 2 63))) (ulong 0 ,(sub1 (expt 2 64)))
               (half -0.5 65504.0) (bfloat -0.5 256.0) (float -0.5 +inf.0))])
    (define buffer (list->buffer (cdr row) #:type (car row)))
    (check-eq? (buffer-type buffer) (car row))
    (check-equal? (buffer->list buffer) (cdr row))))

(test-case "what does not fit is refused"
  (for ([row '((char 128) (uchar -1) (int 2147483648) (int 1.5) (int +nan.0) (bool 1) (float "1"))])
    (check-refused (list->buffer (cdr row) #:type (car row)) "does not fit"))
  (check-refused (list->buffer '((1 2) 3)) "row")
  (check-refused (list->buffer '(1 (2))) "does not fit")
  (check-refused (cvector->buffer (cvector _pointer #f)) "pointer")
  (check-refused (buffer->cvector (make-buffer 1 #:type 'half)) "half"))

(test-case "a finite number never becomes infinite"
  (for ([row `((float 1e39) (float -1e39) (float ,(expt 10 39)) (float ,(expt 10 400))
               (float ,(/ (expt 10 400) 3)) (half 65520) (half -1e5) (bfloat 3.4e38))])
    (check-refused (list->buffer (list 0 (cadr row)) #:type (car row)) "does not fit"))
  (check-equal? (buffer->list (list->buffer '(65519 -inf.0) #:type 'half)) '(65504.0 -inf.0))
  (check-equal? (buffer->list (list->buffer (list (expt 2 100) 1/4))) (list (expt 2.0 100) 0.25))
  (check-refused (buffer-fill! (make-buffer 1) 1e39) "does not fit")
  (check-violation (buffer-fill! (make-buffer 1) (/ (expt 10 400) 3)) "real-within-64-bits?"))

(test-case "an integer never wraps"
  (for ([row `((long ,(expt 2 63)) (long ,(- -1 (expt 2 63))) (long ,(expt 2.0 63)) (ulong -1)
               (ulong ,(expt 2 64)) (uint ,(expt 2 32)) (uchar ,(expt 2 64)) (int +inf.0))])
    (check-refused (list->buffer (cdr row) #:type (car row)) "does not fit"))
  (check-equal? (buffer->list (list->buffer '(-2.0) #:type 'char)) '(-2)))

(test-case "a short float is rounded once"
  (define just-above-a-tie (+ 1 1/2048 1e-12))
  (check-equal? (buffer->list (list->buffer (list just-above-a-tie) #:type 'half)) '(1.0009765625)))

(test-case "shapes follow nesting"
  (define nested '(((1 2) (3 4) (5 6)) ((7 8) (9 10) (11 12))))
  (define buffer (list->buffer nested #:type 'short))
  (check-equal? (buffer-shape buffer) '(2 3 2))
  (check-equal? (buffer-length buffer) 12)
  (check-equal? (buffer->list buffer) nested)
  (check-equal? (format "~a" buffer) "#<buffer:short (2 3 2)>")
  (check-equal? (buffer->list (make-buffer '(2 1))) '((0.0) (0.0)))
  (check-equal? (buffer->list (cvector->buffer (cvector _uint16 1 2) #:shape '(2 1))) '((1) (2))))

(test-case "a view shares memory"
  (define whole (uints 1 2 3 4))
  (buffer-fill! (buffer-view whole 2 #:offset 4) 0)
  (check-equal? (buffer->list whole) '(1 0 0 4))
  (check-equal? (buffer->list (buffer-view whole 2 #:type 'ushort)) '(1 0))
  (check-refused (buffer-view whole 4 #:offset 4) "16"))

(test-case "arithmetic"
  (define a (list->buffer '(1 4 9)))
  (for ([operation (list buffer-add buffer-subtract buffer-multiply buffer-divide)]
        [reference (list + - * /)])
    (check-within (buffer->list (operation a 2)) (map (lambda (x) (reference x 2.0)) '(1 4 9)) 1e-6)
    (check-within (buffer->list (operation 2 a)) (map (lambda (x) (reference 2.0 x)) '(1 4 9)) 1e-6))
  (for ([operation (list buffer-negate buffer-sqrt buffer-sin buffer-cos buffer-tan)]
        [reference (list - sqrt sin cos tan)])
    (check-within (buffer->list (operation a)) (map reference '(1.0 4.0 9.0)) 1e-6))
  (check-equal? (buffer->list (buffer-matmul a a)) 98.0)
  (check-equal? (buffer->list (buffer-cast (list->buffer '(-1.5 300)) 'uchar)) '(0 255))
  (check-eq? (buffer-add a a #:out a) a)
  (check-equal? (buffer-sum a) 28.0)
  (check-equal? (buffer-sum (list->buffer '(-5 2) #:type 'int)) -3)
  (check-equal? (buffer-sum (list->buffer (list (expt 2 63) 1) #:type 'ulong)) (add1 (expt 2 63)))
  (check-refused (buffer-add 1 2) "buffer"))
