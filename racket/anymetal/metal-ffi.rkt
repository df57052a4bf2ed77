#lang racket/base

;; The vocabulary of learning-racket-ffi-metal. Its vectors and matrices are our buffers.

(require ffi/cvector (except-in ffi/unsafe ->) racket/contract/base racket/list "main.rkt")
(provide
 metallib-path _metal_data_type _metal_operation metal_config? metal_vector? metal_matrix?
 (contract-out
  [initialize-metal (-> path-string? metal_config?)]
  [create-metal-device (-> (or/c string? #f) device?)]
  [create-metal-library (-> device? path-string? library?)]
  [make-metal_config (-> device? library? metal_config?)]

  [list->mvector (->* (metal_config? (listof real?)) (#:data-type data-type/c) metal_vector?)]
  [cvector->mvector (-> metal_config? data/c metal_vector?)]
  [create-mvector (-> metal_config? data/c data-type/c natural-number/c metal_vector?)]
  [rename buffer->list mvector->list (-> metal_vector? list?)]
  [rename buffer->cvector mvector->cvector (-> metal_vector? cvector?)]
  [rename buffer-release! destroy-mvector (-> metal_vector? void?)]

  [list->mmatrix (->* (metal_config? (listof (listof real?)))
                      (#:data-type data-type/c)
                      (or/c metal_matrix? #f))]
  [cvector->mmatrix (-> metal_config? data/c exact-positive-integer? metal_matrix?)]
  [create-mmatrix
   (-> metal_config? data/c natural-number/c natural-number/c data-type/c metal_matrix?)]
  [rename buffer->list mmatrix->list (-> metal_matrix? list?)]
  [metal_matrix-data_rows (-> metal_matrix? natural-number/c)]
  [metal_matrix-data_cols (-> metal_matrix? natural-number/c)]
  [display-mmatrix (->* (metal_matrix?) (any/c) void?)]
  [list->2d-list (-> list? exact-positive-integer? (listof list?))]

  [compute-add (operation/c metal_vector?)]
  [compute-mul (operation/c metal_vector?)]
  [rename compute-add compute-mat-add (operation/c metal_matrix?)]
  [compute-mat-mul (operation/c metal_matrix?)]
  [compute-add-with-allocated-result (into/c)]
  [compute-mul-with-allocated-result (into/c)]
  [compute-ffi (operation/c metal_vector? (or/c 'METAL_ADD 'METAL_MUL))]
  [rename compute-ffi compute-mat-ffi
          (operation/c metal_matrix? (or/c 'METAL_MAT_ADD 'METAL_MAT_MUL))]
  [compute-with-allocated-result-ffi (into/c (or/c 'METAL_ADD 'METAL_MUL))]))

;; The original has several names for most fields.
(define-syntax-rule (provide-field owner? [getter name ...])
  (provide (contract-out [rename getter name (-> owner? any)] ...)))

(define-syntax-rule (provide-fields owner? field ...)
  (begin (provide-field owner? field) ...))

(provide-fields metal_config?
  [metal_config-device metal_config-device metal_config->device]
  [metal_config-library metal_config-library metal_config->library])

(provide-fields metal_vector?
  [buffer-length mvector->length metal_vector->data_len metal_vector-data_len]
  [data-type metal_vector->data_type metal_vector-data_type]
  [data-pointer mvector->ptr metal_vector->data_ptr metal_vector-data_ptr
                float-mvector->cvector-ffi int32-mvector->cvector-ffi]
  [buffer-device metal_vector->device]
  [config-of metal_vector-metal_config])

(provide-fields metal_matrix?
  [buffer-length mmatrix->length metal_matrix-data_len]
  [data-type metal_matrix-data_type]
  [data-pointer mmatrix->ptr metal_matrix-data_ptr
                float-mmatrix->cvector-ffi int32-mmatrix->cvector-ffi]
  [config-of metal_matrix-metal_config])

(define-syntax-rule (operation/c operand? more ...)
  (-> metal_config? operand? operand? more ... operand?))

(define-syntax-rule (into/c more ...)
  (-> metal_config? metal_vector? metal_vector? metal_vector? more ... #t))

(define _metal_data_type (_enum '(METAL_FLOAT METAL_INT32) _uint32))
(define _metal_operation (_enum '(METAL_ADD METAL_MUL METAL_MAT_ADD METAL_MAT_MUL) _uint32))
(define data-type/c (or/c 'METAL_FLOAT 'METAL_INT32))

(define (cvector-data-type data)
  (case (ctype->layout (cvector-type data))
    [(float) 'METAL_FLOAT]
    [(int32) 'METAL_INT32]
    [else #f]))

(define data/c (flat-named-contract 'cvector-of-float-or-int32? (and/c cvector? cvector-data-type)))

;; Setting up. The operations are built in, so a library's file need not exist.

(struct metal_config (device library) #:constructor-name make-metal_config)

(define metallib-path "default.metallib")

(define (create-metal-device _) (default-device))
(define (create-metal-library device path)
  (if (and path (file-exists? path))
      (load-library path #:device device)
      (compile-library "" #:device device)))

(define (config-for device path) (make-metal_config device (create-metal-library device path)))
(define (initialize-metal path) (config-for (default-device) path))
(define (config-of buffer) (config-for (buffer-device buffer) #f))

;; Vectors and matrices

(define (has-rank? value rank)
  (and (buffer? value) (data-type value) (= (length (buffer-shape value)) rank)))

(define (metal_vector? value) (has-rank? value 1))
(define (metal_matrix? value) (has-rank? value 2))
(define (metal_matrix-data_rows matrix) (first (buffer-shape matrix)))
(define (metal_matrix-data_cols matrix) (second (buffer-shape matrix)))

(define (data-type buffer)
  (case (buffer-type buffer)
    [(float) 'METAL_FLOAT]
    [(int) 'METAL_INT32]
    [else #f]))

(define (data-pointer buffer) (cvector-ptr (buffer->cvector buffer)))

(define (list->mvector config items #:data-type [type 'METAL_FLOAT])
  (list->buffer items
                #:type (if (eq? type 'METAL_FLOAT) 'float 'int)
                #:device (metal_config-device config)))

(define (list->mmatrix config rows #:data-type [type 'METAL_FLOAT])
  (and (pair? rows) (list->mvector config rows #:data-type type)))

(define (create who config data type shape)
  (unless (eq? type (cvector-data-type data))
    (raise-arguments-error who "the cvector has another type"
                           "stated" type "found" (cvector-data-type data)))
  (cvector->buffer data #:shape shape #:device (metal_config-device config)))

(define (create-mvector config data type length) (create 'create-mvector config data type length))

(define (create-mmatrix config data rows columns type)
  (create 'create-mmatrix config data type (list rows columns)))

(define (cvector->mvector config data)
  (create-mvector config data (cvector-data-type data) (cvector-length data)))

(define (cvector->mmatrix config data columns)
  (define rows (count-rows 'cvector->mmatrix (cvector-length data) columns))
  (create-mmatrix config data rows columns (cvector-data-type data)))

(define (list->2d-list items columns)
  (for/fold ([rows '()] [rest items] #:result (reverse rows))
            ([_ (in-range (count-rows 'list->2d-list (length items) columns))])
    (define-values (row after) (split-at rest columns))
    (values (cons row rows) after)))

(define (count-rows who count columns)
  (unless (zero? (remainder count columns))
    (raise-arguments-error who "the elements do not make whole rows"
                           "elements" count "columns" columns))
  (quotient count columns))

(define (display-mmatrix matrix [name "unnamed"])
  (printf "Matrix [~a]: ~a rows, ~a columns, ~a, on ~a\n"
          name (metal_matrix-data_rows matrix) (metal_matrix-data_cols matrix)
          (data-type matrix) (device-id (buffer-device matrix))))

;; Operations. They run on their operands' device.

(define (procedure-for operation)
  (case operation
    [(METAL_ADD METAL_MAT_ADD) buffer-add]
    [(METAL_MUL) buffer-multiply]
    [(METAL_MAT_MUL) buffer-matmul]))

(define (compute-ffi _ a b operation) ((procedure-for operation) a b))

(define (compute-with-allocated-result-ffi _ a b result operation)
  ((procedure-for operation) a b #:out result)
  #t)

(define (compute-add config a b) (compute-ffi config a b 'METAL_ADD))
(define (compute-mul config a b) (compute-ffi config a b 'METAL_MUL))
(define (compute-mat-mul config a b) (compute-ffi config a b 'METAL_MAT_MUL))

(define (compute-add-with-allocated-result config a b result)
  (compute-with-allocated-result-ffi config a b result 'METAL_ADD))

(define (compute-mul-with-allocated-result config a b result)
  (compute-with-allocated-result-ffi config a b result 'METAL_MUL))
