#lang racket/base

;; Devices, compiling, reflection and arguments.

(require racket/file racket/path rackunit anymetal "common.rkt")

(test-case "devices"
  (define first (open-device (car (device-ids))))
  (check-equal? (device-id first) (car (device-ids)))
  (check-not-equal? (device-name first) "")
  (check-fails exn:fail:metal:device? (open-device "cpy") "`cpy`"))

(test-case "options, and paths relative to current-directory"
  (define library
    (parameterize ([current-directory (path-only (simplify-path kernels-file))])
      (compile-library "#include \"kernels.metal\"
                        kernel void put(device TYPE* x) { x[0] = VALUE; x[1] = __METAL_VERSION__; }"
                       #:include-dirs '(".")
                       #:defines (hash 'TYPE "uint" "VALUE" 7)
                       #:language-version "3.0")))
  (define x (uints 0 0))
  (kernel-run (library-kernel library "put") x #:threads 1)
  (check-equal? (buffer->list x) '(7 300))
  (check-not-false (member "scale" (library-kernel-names library)))
  (check-refused (library-kernel library 'scael) "`scale`"))

(test-case "a file with a BOM, CRLF and an awkward name"
  (define folder (make-temporary-file "anymetal é ~a" 'directory))
  (display-to-file "\uFEFF// é\r\nkernel void f() {}\r\n" (build-path folder "-a b.metal"))
  (parameterize ([current-directory folder])
    (check-equal? (library-kernel-names (load-library "-a b.metal")) '("f"))
    (check-fails exn:fail:metal? (load-library "absent.metal") "absent.metal"))
  (delete-directory/files folder))

(test-case "two files are linked"
  (define folder (make-temporary-file "anymetal ~a" 'directory))
  (parameterize ([current-directory folder])
    (display-to-file "uint seven(); kernel void f(device uint* x) { *x = seven(); }" "a.metal")
    (display-to-file "uint seven() { return 7; }" "b.metal")
    (define x (uints 0))
    (kernel-run (library-kernel (load-library '("a.metal" "b.metal")) 'f) x #:threads 1)
    (check-equal? (buffer->list x) '(7)))
  (delete-directory/files folder))

(test-case "reflection"
  (define kernel (kernel-named 'duplicate))
  (check-equal? (kernel-name kernel) "duplicate")
  (check-equal? (kernel-parameters kernel)
                (list (kernel-parameter "from" "const device uint*" 'buffer 0 #f)
                      (kernel-parameter "to" "device uint*" 'buffer 1 #t))))

(test-unless-on ("metal") "Apple's reflection may drop what a kernel does not use"
  "a texture is described, and a buffer is none"
  (define source "kernel void f(metal::texture2d<float> image) {}")
  (define kernel (library-kernel (compile-library source) 'f))
  (check-equal? (map kernel-parameter-kind (kernel-parameters kernel)) '(texture))
  (check-refused (kernel-run kernel (make-buffer 4) #:threads 1) "`image`"))

(test-case "function constants, by name and by index"
  (define library (load-library kernels-file))
  (define x (uints 0))
  (for ([constants (list (hash 'step_size 5) (hash 3 20))])
    (kernel-run (library-kernel library 'advance #:constants constants) x #:threads 1))
  (check-equal? (buffer->list x) '(25))
  (check-refused (kernel-run (kernel-named 'advance) x #:threads 1) "`step_size`"))

(test-case "grids"
  (define x (make-buffer '(2 3) #:type 'uint))
  (kernel-run (kernel-named 'places) x 3 #:threads '(3 2) #:timeout +inf.0)
  (check-equal? (buffer->list x) '((0 1 2) (10 11 12)))
  (kernel-run (kernel-named 'increment) x #:groups 2 #:group-size 2)
  (check-equal? (buffer->list x) '((1 2 3) (11 11 12)))
  (define increment (kernel-named 'increment))
  (check-refused (kernel-run increment x) "#:threads")
  (check-refused (kernel-run increment x #:groups 1) "#:group-size")
  (check-refused (kernel-run increment x #:threads 1 #:groups 1 #:group-size 1) "either")
  (check-refused (kernel-run increment x #:threads 1 #:group-size '(0 0 0)) "size"))

(test-case "arguments"
  (define x (uints 1 2 3 4))
  (define y (list->buffer '(2 4)))
  (kernel-run (kernel-named 'reverse) x (threadgroup-memory 16) #:groups 1 #:group-size 4)
  (check-equal? (buffer->list x) '(4 3 2 1))
  (kernel-run (kernel-named 'duplicate) #(8 9) x #:threads 2)
  (check-equal? (buffer->list x) '(8 9 2 1))
  (kernel-run (kernel-named 'scale) y 1/2 #:threads 2)
  (kernel-run (kernel-named 'scale) y (real->floating-point-bytes 3.0 4) #:threads 2)
  (check-equal? (buffer->list y) '(3.0 6.0))
  (check-refused (kernel-run (kernel-named 'scale) y #:threads 2) "`k`" "missing")
  (check-refused (kernel-run (kernel-named 'poke) x -1 #:threads 1) "`index`" "-1"))

(test-unless-on ("metal") "Apple's Metal checks no bounds"
  "a stray write is reported, or ignored on request"
  (define x (uints 0))
  (check-fails exn:fail:metal:kernel?
               (kernel-run (kernel-named 'poke) x (expt 2 40) #:threads 1)
               "kernel-run" "`target`")
  (unless (equal? (device-id (default-device)) "check") ; It reports whatever the option says.
    (kernel-run (library-kernel (load-library kernels-file #:bounds 'ignore) 'poke) x 1 #:threads 1))
  (check-equal? (buffer->list x) '(0)))

(test-unless-on ("metal" "check") "these refuse such source whatever the option says"
  "what Apple's compiler would refuse is a warning, or an error on request"
  (define source "kernel void k(device long* x) { long long y = *x; }")
  (check-equal? (length (library-warnings (compile-library source))) 1)
  (check-fails exn:fail:metal:compile? (compile-library source #:strict? #t) "long long"))

(test-unless-on ("metal") "a Mac may lack the checker's compiler"
  "the check device reports a race"
  (define device (open-device "check"))
  (define source "kernel void f(device uint* x, uint i [[thread_position_in_grid]]) { *x = i; }")
  (check-fails exn:fail:metal:kernel?
               (kernel-run (library-kernel (compile-library source #:device device) 'f)
                           (make-buffer 1 #:type 'uint #:device device)
                           #:threads 64)
               "data race"))

(test-case "a struct points to a buffer"
  (define total (uints 1))
  (kernel-run (kernel-named 'add_through) (hash 'total total 'amount 2) #:threads 1)
  (check-equal? (buffer->list total) '(3)))
