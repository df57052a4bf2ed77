#lang racket/base

;; The built-in operations.

(require racket/contract/base
         "buffer.rkt" (submod "buffer.rkt" internal) "c.rkt" "errors.rkt" "foreign.rkt"
         (submod "value.rkt" internal))
(provide (contract-out
          [buffer-add binary/c] [buffer-subtract binary/c]
          [buffer-multiply binary/c] [buffer-divide binary/c]
          [buffer-negate unary/c] [buffer-sqrt unary/c]
          [buffer-sin unary/c] [buffer-cos unary/c] [buffer-tan unary/c]
          [buffer-cast (->* (buffer? element-type/c) (#:out out/c) buffer?)]
          [buffer-matmul (->* (buffer? buffer?) (#:out out/c) buffer?)]
          [buffer-fill! (-> buffer? (or/c number/c boolean?) void?)]
          [buffer-sum (-> buffer? real?)]))

(define out/c (or/c buffer? #f))
(define operand/c (or/c buffer? number/c))
(define binary/c (->* (operand/c operand/c) (#:out out/c) buffer?))
(define unary/c (->* (buffer?) (#:out out/c) buffer?))

;; Writes to `out`, or else to a new buffer on the device of `like`.
(define (produce like out function . arguments)
  (cond
    [out (apply call function (append arguments (list (buffer-pointer out) #f)))
         out]
    [else (apply open-buffer (buffer-device like) function (append arguments '(#f)))]))

(define-syntax-rule (define-binary [name operation] ...)
  (begin
    (define (name a b #:out [out #f])
      (with-c 'name
        (define like (or (findf buffer? (list a b)) (refuse 'name "neither operand is a buffer")))
        (produce like out am_ops_binary 'operation (->value a) (->value b))))
    ...))

(define-syntax-rule (define-unary [name operation] ...)
  (begin
    (define (name a #:out [out #f])
      (with-c 'name (produce a out am_ops_unary 'operation (buffer-pointer a))))
    ...))

(define-binary
  [buffer-add add] [buffer-subtract subtract] [buffer-multiply multiply] [buffer-divide divide])

(define-unary
  [buffer-negate negate] [buffer-sqrt sqrt] [buffer-sin sin] [buffer-cos cos] [buffer-tan tan])

(define (buffer-cast a type #:out [out #f])
  (with-c 'buffer-cast (produce a out am_ops_cast (buffer-pointer a) type)))

(define (buffer-matmul a b #:out [out #f])
  (with-c 'buffer-matmul (produce a out am_ops_matmul (buffer-pointer a) (buffer-pointer b))))

(define (buffer-fill! buffer number)
  (with-c 'buffer-fill! (call am_ops_fill (buffer-pointer buffer) (->value number))))

(define (buffer-sum buffer)
  (with-c 'buffer-sum
    (define total (ask _am_value am_ops_sum (buffer-pointer buffer)))
    (case (am_value-kind total)
      [(float) (am_value-real total)]
      [(int) (am_value-integer total)]
      [(uint) (modulo (am_value-integer total) (expt 2 64))])))
