#lang racket/base

;; Between buffers, and lists and cvectors.

(require ffi/cvector (except-in ffi/unsafe ->) ffi/unsafe/cvector racket/contract/base
         "buffer.rkt" (submod "buffer.rkt" internal) "c.rkt" "device.rkt" "errors.rkt"
         "foreign.rkt" "ops.rkt" (submod "value.rkt" internal))
(provide (contract-out
          [list->buffer (->* (list?) (#:type element-type/c #:device device?) buffer?)]
          [buffer->list (-> buffer? any)]
          [cvector->buffer (->* (cvector?) (#:shape shape/c #:device device?) buffer?)]
          [buffer->cvector (-> buffer? cvector?)]))

;; C has no half or bfloat, so buffers of those are read by way of float.
(define ctypes
  (hasheq 'bool _stdbool 'char _int8 'uchar _uint8 'short _int16 'ushort _uint16 'int _int32
          'uint _uint32 'long _int64 'ulong _uint64 'float _float))

;; The items go to the C library as 64-bit numbers. It narrows them, and refuses those that overflow.
(define (list->buffer items #:type [type 'float] #:device [device (default-device)])
  (define shape (shape-of items))
  (check-shape items shape)
  (define count (apply * shape))
  (define-values (wide-type wide-ctype widen) (widening type))
  (define wide (malloc (max 1 count) wide-ctype 'atomic))
  (let store ([item items] [rank (length shape)] [next 0])
    (cond
      [(zero? rank)
       (ptr-set! wide wide-ctype next
                 (or (widen item) (refuse 'list->buffer "~e does not fit in ~a" item type)))
       (add1 next)]
      [else (for/fold ([next next]) ([part (in-list item)]) (store part (sub1 rank) next))]))
  (define data (malloc (max 1 count) (hash-ref ctypes type _uint16) 'atomic))
  (with-c 'list->buffer (call am_convert_numbers wide-type wide count type data))
  (create-buffer 'list->buffer device type shape data))

(define (shape-of item)
  (cond
    [(pair? item) (if (list? item) (cons (length item) (shape-of (car item))) '())]
    [(null? item) '(0)]
    [else '()]))

(define (check-shape items shape)
  (unless (and (list? items) (= (length items) (car shape)))
    (refuse 'list->buffer "each row must be a list of ~a items, like the first; given ~e"
            (car shape) items))
  (unless (null? (cdr shape))
    (for ([row (in-list items)]) (check-shape row (cdr shape)))))

;; The 64-bit type that carries items of `type`, its ctype, and a function that converts an item to
;; it or gives #f. That function checks the range, since `ptr-set!` lets some integers wrap.
(define (widening type)
  (define ((integer-within least most) item)
    (and (integer? item) (<= least item most) (inexact->exact item)))
  (case type
    [(float half bfloat) (values 'double _double real->double)]
    [(bool) (values 'long _int64 (lambda (item) (and (boolean? item) (if item 1 0))))]
    [(ulong) (values 'ulong _uint64 (integer-within 0 (sub1 (expt 2 64))))]
    [else (values 'long _int64 (integer-within (- (expt 2 63)) (sub1 (expt 2 63))))]))

(define (buffer->list buffer)
  (cond
    [(hash-ref ctypes (buffer-type buffer) #f)
     => (lambda (ctype)
          (define data (buffer->bytes 'buffer->list buffer))
          (let load ([shape (buffer-shape buffer)] [position 0])
            (if (null? shape)
                (ptr-ref data ctype position)
                (for/list ([n (in-range (car shape))])
                  (load (cdr shape) (+ (* position (car shape)) n))))))]
    [else (buffer->list (buffer-cast buffer 'float))]))

(define (cvector->buffer data
                         #:shape [shape (cvector-length data)]
                         #:device [device (default-device)])
  (define lengths (shape->list shape))
  (unless (= (apply * lengths) (cvector-length data))
    (refuse 'cvector->buffer "~a elements cannot have the shape ~a" (cvector-length data) lengths))
  (create-buffer 'cvector->buffer device (type-of data) lengths (cvector-ptr data)))

(define (type-of data)
  (define layout (ctype->layout (cvector-type data)))
  (or (for/first ([(type ctype) (in-hash ctypes)] #:when (equal? (ctype->layout ctype) layout))
        type)
      (and (eq? layout 'double) 'double) ; The library refuses it, and says what to do.
      (refuse 'cvector->buffer "Metal has no scalar type for ~a" layout)))

;; Each pointer that was handed out keeps a view of its own, which no one else can release.
(define views (make-weak-hasheq))

(define (buffer->cvector buffer)
  (define ctype
    (hash-ref ctypes (buffer-type buffer)
              (lambda ()
                (refuse 'buffer->cvector "C has no ~a; cast the buffer, or view it as ushort"
                        (buffer-type buffer)))))
  (define view (buffer-view buffer (buffer-shape buffer)))
  (define pointer (with-c 'buffer->cvector (ask _pointer am_buffer_contents (buffer-pointer view))))
  (when pointer (hash-set! views pointer view))
  (make-cvector* pointer ctype (buffer-length buffer)))
