#lang racket/base

;; What goes wrong for users of other Metal tools, and must not here. Leaks are in memory.rkt.

(require (only-in ffi/unsafe _double _fun _int _ptr _void get-ffi-obj) compiler/find-exe
         ffi/cvector racket/flonum racket/list racket/place racket/system rackunit anymetal "common.rkt")

(define increment (kernel-named 'increment))

(define (collect-and-reuse)
  (for ([_ 3])
    (collect-garbage)
    (sync (system-idle-evt))
    (buffer-fill! (make-buffer 100000 #:type 'uint) 9)))

(test-case "a view outlives its buffer, released or collected"
  (define released (make-buffer 100000 #:type 'uint))
  (define views (map buffer->cvector (list released (make-buffer 100000 #:type 'uint))))
  (define part (buffer-view released 1))
  (buffer-release! released)
  (kernel-run increment part #:threads 1)
  (buffer-release! part)
  (collect-and-reuse)
  (check-equal? (map (lambda (view) (apply + (cvector->list view))) views) '(1 0)))

(test-case "a launch keeps what it uses"
  (define library
    (compile-library "kernel void slow(device uint* out, volatile device uint* x) {
                          for (uint n = 0; n < 200000; n++) x[0] = x[0] + 1;
                          out[0] = x[0];
                      }"))
  (define-values (out x) (values (uints 0) (uints 5)))
  (define launch (thread (lambda () (kernel-run (library-kernel library 'slow) out x #:threads 1))))
  ;; A launch lets other threads in only once it has been handed over.
  (let wait () (when (and (equal? (buffer->list x) '(5)) (thread-running? launch)) (sleep 0) (wait)))
  (buffer-release! x)
  (collect-garbage)
  (thread-wait launch)
  (check-equal? (buffer->list out) '(200005)))

(test-unless-on ("cuda" "metal") "a GPU cannot stop a kernel"
  "a process exits with work in flight"
  (define program
    `(let ([endless (library-kernel (load-library ,(path->string kernels-file)) 'endless)]
           [x (make-buffer 1 #:type 'uint)])
       (sync/timeout 1 (thread (lambda () (kernel-run endless x #:threads 1))))
       (exit 7)))
  (define complaints (open-output-string))
  (check-equal? (parameterize ([current-error-port complaints])
                  (system*/exit-code (find-exe) "-l" "racket/base" "-l" "anymetal"
                                     "-e" (format "~s" program)))
                7)
  (check-regexp-match #rx"unfinished" (get-output-string complaints)))

(test-case "after a fork a launch works or says why not"
  (define fork (get-ffi-obj "fork" #f (_fun -> _int)))
  (define alarm (get-ffi-obj "alarm" #f (_fun _int -> _int)))
  (define exit-at-once (get-ffi-obj "_exit" #f (_fun _int -> _void)))
  (define wait-for
    (get-ffi-obj "waitpid" #f (_fun _int [status : (_ptr o _int)] [_int = 0] -> _int -> status)))
  (define x (make-buffer 16384 #:type 'uint))
  (define (launch)
    (kernel-run increment x #:threads 16384)
    (last (buffer->list x)))
  (define on-gpu? (regexp-match? #rx"^(cuda|metal)" (device-id (default-device))))
  (launch)
  (define child (fork))
  (when (zero? child)
    (alarm 60) ; Ends a child that hangs.
    (define outcome (with-handlers ([exn:fail? exn-message]) (format "~a" (launch))))
    (exit-at-once (if (regexp-match? (if on-gpu? #rx"fork" #rx"^2$") outcome) 0 1)))
  (check-pred positive? child)
  (check-equal? (wait-for child) 0)
  (check-equal? (launch) 2))

(test-case "threads are not threadgroups"
  (define x (make-buffer 256 #:type 'uint))
  (kernel-run increment x #:threads 24 #:group-size 256)
  (check-equal? (buffer->list x) (append (make-list 24 1) (make-list 232 0))))

(test-case "an oversized threadgroup is refused with both numbers"
  (check-refused (kernel-run increment (uints 0) #:groups 1 #:group-size 2048) "2048" "1024")
  (check-refused (kernel-run (kernel-named 'reverse) (uints 0) (threadgroup-memory 40000)
                             #:groups 1 #:group-size 1)
                 "40000" "32768"))

(define (edge-cases math . inputs)
  (define x (list->buffer inputs))
  (kernel-run (library-kernel (load-library kernels-file #:math math) 'edge_cases) x #:threads 1)
  (buffer->list x))

(test-case "fast tanh saturates"
  (check-equal? (third (edge-cases 'fast 0 0 50)) 1.0))

(test-case "the math mode is chosen, and cached apart"
  (check-equal? (edge-cases 'safe -inf.0 +nan.0 0) '(0.0 1.0 0.0))
  (define (absorb math)
    (define x (list->buffer '(1)))
    (define source "kernel void f(device float* x) { x[0] = (x[0] + 1e20f) - 1e20f; }")
    (kernel-run (library-kernel (compile-library source #:math math) 'f) x #:threads 1)
    (buffer->list x))
  (absorb 'fast) ; Its code, which may cancel the constants, is now in the cache.
  (check-equal? (absorb 'safe) '(0.0)))

(test-case "empty buffers and grids do nothing"
  (define-values (empty x) (values (uints) (uints 0)))
  (kernel-run increment empty #:threads 0)
  (kernel-run increment x #:groups 0 #:group-size 32)
  (check-equal? (buffer->list (buffer-add empty empty)) '())
  (check-equal? (cvector->list (buffer->cvector empty)) '())
  (check-equal? (buffer->list x) '(0)))

(test-unless-on ("metal") "Apple's Metal does not tell a kernel's index type"
  "sizes do not wrap"
  (check-refused (kernel-run increment (uints 0) #:threads (add1 (expt 2 32))) "4294967297")
  (check-refused (kernel-run (kernel-named 'narrow) (uints 0) #:threads 70000) "70000")
  (check-violation (kernel-run increment (uints 0) #:threads (add1 (expt 2 64))) "#:threads")
  (check-violation (kernel-run (kernel-named 'poke) (uints 0) (expt 2 64) #:threads 1) "kernel-run")
  (check-fails exn:fail:metal? (make-buffer (list (expt 2 32) (expt 2 32))) "make-buffer"))

(test-case "bad symbols and handles are exceptions"
  (define released (uints 0))
  (define cycle (make-vector 1))
  (vector-set! cycle 0 cycle)
  (buffer-release! released)
  (check-violation (compile-library "" #:math 'quick) "quick")
  (check-violation (compile-library "kernel void f() {}\0 garbage") "text?")
  (check-violation (make-buffer 1 #:type 'double) "double")
  (check-violation (kernel-run #f #:threads 1) "kernel?")
  (check-violation (kernel-run increment cycle #:threads 1) "kernel-run")
  (check-refused (kernel-run increment released #:threads 1) "released")
  (check-refused (buffer-add released 1) "buffer-add" "released"))

(define (check-next-launch-works x)
  (kernel-run increment x #:threads 1)
  (check-equal? (buffer->list x) '(1)))

(test-unless-on ("metal") "Apple's Metal reports no trap"
  "a trap is an exception"
  (define x (uints 0))
  (check-fails exn:fail:metal? (kernel-run (kernel-named 'trap) x #:threads 1) "trap")
  (check-next-launch-works x))

(test-unless-on ("cuda" "metal") "a GPU cannot stop a kernel"
  "a time-out, a break or a custodian ends an endless kernel"
  (define endless (kernel-named 'endless))
  (let ([x (uints 0)])
    (check-fails exn:fail:metal:kernel? (kernel-run endless x #:threads 1 #:timeout 0.01) "time")
    (check-next-launch-works x))
  (for ([by-break? '(#t #f)])
    (define-values (x custodian outcome) (values (uints 0) (make-custodian) #f))
    (define launch
      (parameterize ([current-custodian custodian])
        (thread (lambda ()
                  (set! outcome (with-handlers ([exn:break? values])
                                  (kernel-run endless x #:threads 1)))))))
    (sleep 0.2)
    (if by-break? (break-thread launch) (custodian-shutdown-all custodian))
    (thread-wait launch)
    (check-eq? (exn:break? outcome) by-break?)
    (check-next-launch-works x)))

(test-case "other data is not taken for floats"
  (define scale (kernel-named 'scale))
  (check-refused (cvector->buffer (cvector _double 1.0)) "double" "convert" "float")
  (check-violation (kernel-run scale (flvector 1.0) 2 #:threads 1) "kernel-run")
  (check-refused (kernel-run scale (list->buffer '(1) #:type 'long) 2 #:threads 1)
                 "`x`" "int64" "float32" "convert"))

(test-case "float3 takes 16 bytes"
  (define out (make-buffer 4))
  (kernel-run (kernel-named 'unpack) out (hash 'moves #t 'position '(1 2 3) 'mass 0.5 "tags" #(8 -9))
              #:threads 1)
  (check-equal? (buffer->list out) '(3.0 0.5 -9.0 1.0))
  (check-refused (kernel-run (kernel-named 'raise_points) (make-buffer '(4 3)) #:threads 1)
                 "packed_float3"))

(test-case "a compile error has its place and text"
  (define failure
    (with-handlers ([exn:fail:metal:compile? values])
      (compile-library "kernel void f() {\n  missing();\n}")))
  (define first (car (exn:fail:metal:compile-diagnostics failure)))
  (check-regexp-match #rx"missing\\(\\);" (exn-message failure))
  (check-regexp-match #rx"missing" (diagnostic-message first))
  (check-pred string? (diagnostic-file first))
  (check-equal? (list (diagnostic-severity first) (diagnostic-line first) (diagnostic-column first))
                '(error 2 3)))

(test-case "a library has its warnings"
  (define warned (compile-library "kernel void f(device int* x) {\n  x[0] == 1;\n}"))
  (define first (car (library-warnings warned)))
  (check-equal? (list (diagnostic-severity first) (diagnostic-line first)) '(warning 2))
  (check-equal? (library-warnings (compile-library "kernel void f() {}")) '()))

(module worker racket/base
  (require racket/place anymetal)
  (provide work main)
  ;; Gives 20 times n / 2, and whether each error was its own.
  (define (work n)
    (define source (format "kernel void f(device int* x) { *x += ~a; }" (quotient n 2)))
    (define library (compile-library source))
    (define-values (x absent) (values (make-buffer '() #:type 'int) (format "absent~a" n)))
    (define own-errors?
      (for/and ([_ 20])
        (kernel-run (library-kernel library 'f) x #:threads 1)
        (with-handlers ([exn:fail? (lambda (failure) (regexp-match? absent (exn-message failure)))])
          (library-kernel library absent))))
    (list (buffer->list x) own-errors?))
  (define (main channel) (place-channel-put channel (work (place-channel-get channel)))))

(require 'worker)

(test-case "eight threads, and eight places, compile and launch at once"
  (define expected (for/list ([n 8]) (list (* 20 (quotient n 2)) #t)))
  (define channels (for/list ([_ 8]) (make-channel)))
  (for ([channel channels] [n 8])
    (thread (lambda () (channel-put channel (with-handlers ([exn:fail? values]) (work n))))))
  (check-equal? (map channel-get channels) expected)
  (define worker `(submod ,(variable-reference->module-source (#%variable-reference)) worker))
  (define places (for/list ([_ 8]) (dynamic-place worker 'main)))
  (for ([place places] [n 8]) (place-channel-put place n))
  (check-equal? (map place-wait places) (make-list 8 0))
  (check-equal? (map place-channel-get places) expected))

(test-case "a value that cannot take the result is no output"
  (for ([argument (list '(1) 1 #"\0\0\0\0")])
    (check-refused (kernel-run increment argument #:threads 1) "`x`")))
