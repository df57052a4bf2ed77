#lang info

(define collection "anymetal")
(define pkg-desc "Run Metal compute kernels on CPUs, NVIDIA GPUs and Apple's Metal")
(define version "0.1")
(define license 'MIT)
(define deps '(("base" #:version "8.7")))
(define build-deps '("math-lib" "racket-doc" "rackunit-lib" "scribble-lib"))
(define scribblings '(("scribblings/anymetal.scrbl")))
(define compile-omit-paths '("tests"))
(define test-omit-paths '("scribblings"))
