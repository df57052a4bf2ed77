// The symbolic constants of <metal_math>.
#pragma once

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define FP_ILOGB0 (-2147483647 - 1)
#define FP_ILOGBNAN (-2147483647 - 1)

#define MAXFLOAT 0x1.fffffep127f
#define HUGE_VALF __builtin_inff()
#define M_E_F 2.71828182846f
#define M_LOG2E_F 1.44269504089f
#define M_LOG10E_F 0.434294481903f
#define M_LN2_F 0.69314718056f
#define M_LN10_F 2.30258509299f
#define M_PI_F 3.14159265359f
#define M_PI_2_F 1.57079632679f
#define M_PI_4_F 0.785398163397f
#define M_1_PI_F 0.318309886184f
#define M_2_PI_F 0.636619772368f
#define M_2_SQRTPI_F 1.1283791671f
#define M_SQRT2_F 1.41421356237f
#define M_SQRT1_2_F 0.707106781187f

#define MAXHALF 65504.0h
#define HUGE_VALH static_cast<half>(__builtin_inff())
#define M_E_H 2.71828182846h
#define M_LOG2E_H 1.44269504089h
#define M_LOG10E_H 0.434294481903h
#define M_LN2_H 0.69314718056h
#define M_LN10_H 2.30258509299h
#define M_PI_H 3.14159265359h
#define M_PI_2_H 1.57079632679h
#define M_PI_4_H 0.785398163397h
#define M_1_PI_H 0.318309886184h
#define M_2_PI_H 0.636619772368h
#define M_2_SQRTPI_H 1.1283791671h
#define M_SQRT2_H 1.41421356237h
#define M_SQRT1_2_H 0.707106781187h

#define MAXBFLOAT 0x1.fep127bf
#define HUGE_VALBF static_cast<bfloat>(__builtin_inff())
#define M_E_BF 2.71828182846bf
#define M_LOG2E_BF 1.44269504089bf
#define M_LOG10E_BF 0.434294481903bf
#define M_LN2_BF 0.69314718056bf
#define M_LN10_BF 2.30258509299bf
#define M_PI_BF 3.14159265359bf
#define M_PI_2_BF 1.57079632679bf
#define M_PI_4_BF 0.785398163397bf
#define M_1_PI_BF 0.318309886184bf
#define M_2_PI_BF 0.636619772368bf
#define M_2_SQRTPI_BF 1.1283791671bf
#define M_SQRT2_BF 1.41421356237bf
#define M_SQRT1_2_BF 0.707106781187bf
