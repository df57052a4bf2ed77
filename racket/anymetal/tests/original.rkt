#lang racket/base

;; The original's vocabulary, checked against math/matrix.

(require (only-in ffi/unsafe _double _float _int32 cast ptr-ref _uint32) ffi/cvector math/matrix
         racket/list racket/port rackunit anymetal anymetal/metal-ffi "common.rkt")

(define config (initialize-metal metallib-path))

;; Small whole numbers, so that every sum is exact in any order.
(define (random-matrix rows columns)
  (build-matrix rows columns (lambda (_ __) (- (random 19) 9))))

(random-seed 1)

(for ([type '(METAL_FLOAT METAL_INT32)] [convert (list exact->inexact values)])
  (define (->mmatrix matrix) (list->mmatrix config (matrix->list* matrix) #:data-type type))
  (define (->mvector matrix) (list->mvector config (matrix->list matrix) #:data-type type))
  (define (check-vector found expected)
    (check-eq? (metal_vector->data_type found) type)
    (check-equal? (map inexact->exact (mvector->list found)) (matrix->list expected)))
  (define (check-matrix found expected)
    (check-eq? (metal_matrix-data_type found) type)
    (check-equal? (map (lambda (row) (map inexact->exact row)) (mmatrix->list found))
                  (matrix->list* expected)))

  (for ([length '(1 4 1025)])
    (test-case (format "vectors of ~a ~a" length type)
      (define-values (a b) (values (random-matrix 1 length) (random-matrix 1 length)))
      (define-values (x y result) (values (->mvector a) (->mvector b) (->mvector a)))
      (check-equal? (mvector->list x) (map convert (matrix->list a)))
      (check-vector (compute-add config x y) (matrix+ a b))
      (check-vector (compute-mul config x y) (matrix-map * a b))
      (check-true (compute-add-with-allocated-result config x y result))
      (check-vector result (matrix+ a b))
      (check-true (compute-mul-with-allocated-result config x y x))
      (check-vector x (matrix-map * a b))))

  (for ([sizes '((1 1 1) (3 4 5) (33 17 35) (300 7 1) (7 300 1) (1 70 9))])
    (test-case (format "matrices of ~a ~a" sizes type)
      (define-values (rows inner columns) (apply values sizes))
      (define-values (a b) (values (random-matrix rows inner) (random-matrix inner columns)))
      (define c (random-matrix rows columns))
      (define product (compute-mat-mul config (->mmatrix a) (->mmatrix b)))
      (check-matrix product (matrix* a b))
      (check-matrix (compute-mat-add config product (->mmatrix c)) (matrix+ (matrix* a b) c)))))

(test-case "a product of fractions is within float's rounding"
  (define (fractions rows columns) (build-matrix rows columns (lambda (_ __) (random))))
  (define-values (a b) (values (fractions 20 50) (fractions 50 30)))
  (define found
    (compute-mat-mul config
                     (list->mmatrix config (matrix->list* a))
                     (list->mmatrix config (matrix->list* b))))
  (for ([x (flatten (mmatrix->list found))] [y (matrix->list (matrix* a b))])
    (check-= x y (* y 52 (expt 2 -24)))))

(test-case "cvectors are copied in, and viewed on the way out"
  (define source (cvector _int32 1 2 3 4 5 6))
  (define v (cvector->mvector config source))
  (define m (cvector->mmatrix config source 3))
  (check-equal? (mmatrix->list (create-mmatrix config source 3 2 'METAL_INT32)) '((1 2) (3 4) (5 6)))
  (check-equal? (mvector->length (create-mvector config source 'METAL_INT32 6)) 6)
  (cvector-set! source 0 9)
  (cvector-set! (mvector->cvector v) 1 -2)
  (check-equal? (mvector->list (compute-add config v v)) '(2 -4 6 8 10 12))
  (check-equal? (mmatrix->list m) '((1 2 3) (4 5 6)))
  (check-equal? (ptr-ref (mvector->ptr v) _int32 5) 6)
  (check-equal? (ptr-ref (mmatrix->ptr m) _int32 3) 4))

(test-case "fields and helpers"
  (define m (list->mmatrix config '((1 2 3) (4 5 6))))
  (define device (create-metal-device "any"))
  (check-equal? (map (lambda (field) (field m))
                     (list metal_matrix-data_rows metal_matrix-data_cols mmatrix->length))
                '(2 3 6))
  (check-eq? (metal_config->device config) device)
  (check-eq? (metal_config-device (metal_matrix-metal_config m)) device)
  (check-eq? (metal_vector->device (list->mvector config '())) device)
  (check-pred library? (metal_config->library config))
  (check-pred library? (create-metal-library device "absent.metallib"))
  (check-regexp-match #rx"\\[A\\]: 2 rows, 3 columns, METAL_FLOAT"
                      (with-output-to-string (lambda () (display-mmatrix m "A"))))
  (check-equal? (mmatrix->list (compute-mat-ffi config m m 'METAL_MAT_ADD))
                '((2.0 4.0 6.0) (8.0 10.0 12.0)))
  (check-equal? (cast 'METAL_MAT_MUL _metal_operation _uint32) 3)
  (check-equal? (list->2d-list '(a b c d) 2) '((a b) (c d)))
  (check-false (list->mmatrix config '())))

(test-case "its vectors go to any kernel"
  (define v (list->mvector config '(1.0 2.0)))
  (kernel-run (kernel-named 'scale) v 3 #:threads 2)
  (check-equal? (mvector->list v) '(3.0 6.0)))

(test-case "mistakes are exceptions"
  (define m (list->mmatrix config '((1 2 3) (4 5 6))))
  (define v (list->mvector config '(1.0 2.0)))
  (check-refused (compute-mat-mul config m m) "(2, 3)")
  (check-refused (compute-mat-add config m (list->mmatrix config '((1 2)))) "(2, 3)" "(1, 2)")
  (check-refused (compute-add config v (list->mvector config '(1.0))) "(2,)" "(1,)")
  (check-refused (compute-add config v (list->mvector config '(1 2) #:data-type 'METAL_INT32))
                 "float32" "int32")
  (check-refused (compute-add-with-allocated-result config v v (list->mvector config '(0.0))) "(1,)")
  (check-refused (list->mmatrix config '((1 2) (3))) "row")
  (check-refused (create-mvector config (cvector _float 1.0) 'METAL_FLOAT 9) "1 elements")
  (check-violation (create-mvector config (cvector _float 1.0) 'METAL_INT32 1) "another type")
  (check-violation (cvector->mvector config (cvector _double 1.0)) "float-or-int32")
  (check-violation (cvector->mmatrix config (cvector _float 1.0) 2) "whole rows")
  (check-violation (list->2d-list '(1 2 3) 2) "whole rows")
  (check-violation (list->mmatrix config '(1 2)) "list->mmatrix")
  (check-violation (compute-add config m m) "metal_vector?")
  (destroy-mvector v)
  (destroy-mvector v)
  (check-refused (mvector->list v) "released"))
