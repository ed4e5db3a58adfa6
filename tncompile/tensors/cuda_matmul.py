"""Products of complex matrices on a CUDA card, in a form that a graph can record.

CuPy does not let cuBLAS be recorded, and copies the transposed views that the engines multiply.
These kernels take any strides. A long inner sum is split, and added up in a fixed order.
"""

import math
from functools import cache
from typing import Any

import cupy
import numpy as np

from tncompile.tensors.matrices import Array

THREADS, TILE = 256, 32
BUSY_BLOCKS = 256  # that fill a card

# A product has the axes (outer, inner, m, n), and `parts` partial sums over k for each entry.
SOURCE = r"""
struct Strides { long long outer, inner, row, column; };
struct Product {
    const double2 *a, *b;
    double2 *out;
    long long outer, inner, m, n, k, parts;
    Strides of_a, of_b;
};

__device__ inline void add_product(double2 &sum, double2 a, double2 b) {
    sum.x = fma(-a.y, b.y, fma(a.x, b.x, sum.x));
    sum.y = fma(a.y, b.x, fma(a.x, b.y, sum.y));
}

// Takes the last digit off a number. Division is far quicker in 32 bits.
__device__ inline long long digit(long long &number, long long base) {
    long long rest = number >> 32 ? number / base : (unsigned) number / (unsigned) base;
    long long last = number - rest * base;
    number = rest;
    return last;
}

// A thread for each entry and part.
extern "C" __global__ void thin(Product p) {
    long long index = blockIdx.x * 256ll + threadIdx.x, rest = index;
    long long n = digit(rest, p.n), m = digit(rest, p.m), part = digit(rest, p.parts);
    long long inner = digit(rest, p.inner);
    if (rest >= p.outer) return;
    const double2 *a = p.a + rest * p.of_a.outer + inner * p.of_a.inner + m * p.of_a.row;
    const double2 *b = p.b + rest * p.of_b.outer + inner * p.of_b.inner + n * p.of_b.column;
    double2 sum = {0, 0};
    #pragma unroll 4
    for (long long k = part; k < p.k; k += p.parts)
        add_product(sum, __ldg(a + k * p.of_a.column), __ldg(b + k * p.of_b.row));
    p.out[index] = sum;
}

// Loads 32 lines of 16 terms, with neighbouring threads on neighbouring addresses.
__device__ inline void load(
    double2 tile[16][33], const double2 *from,
    long long lines, long long line_stride, long long terms, long long term_stride
) {
    for (int slot = threadIdx.x; slot < 512; slot += 256) {
        int line = term_stride == 1 ? slot / 16 : slot % 32;
        int term = term_stride == 1 ? slot % 16 : slot / 32;
        tile[term][line] = line < lines && term < terms
            ? __ldg(from + line * line_stride + term * term_stride) : make_double2(0, 0);
    }
}

// A block for each tile of 32 by 32 entries and each part.
extern "C" __global__ void tiled(Product p) {
    __shared__ double2 left[16][33], right[16][33];
    long long rest = blockIdx.x;
    long long n = 32 * digit(rest, (p.n + 31) / 32), m = 32 * digit(rest, (p.m + 31) / 32);
    double2 *out = p.out + rest * p.m * p.n;
    long long part = digit(rest, p.parts), inner = digit(rest, p.inner);
    const double2 *a = p.a + rest * p.of_a.outer + inner * p.of_a.inner + m * p.of_a.row;
    const double2 *b = p.b + rest * p.of_b.outer + inner * p.of_b.inner + n * p.of_b.column;
    int row = threadIdx.x / 16, column = threadIdx.x % 16;
    double2 sums[2][2] = {};
    for (long long k = 16 * part; k < p.k; k += 16 * p.parts) {
        load(left, a + k * p.of_a.column, p.m - m, p.of_a.row, p.k - k, p.of_a.column);
        load(right, b + k * p.of_b.row, p.n - n, p.of_b.column, p.k - k, p.of_b.row);
        __syncthreads();
        #pragma unroll
        for (int term = 0; term < 16; term++)
            for (int i = 0; i < 2; i++)
                for (int j = 0; j < 2; j++)
                    add_product(sums[i][j], left[term][row + 16 * i], right[term][column + 16 * j]);
        __syncthreads();
    }
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 2; j++)
            if (m + row + 16 * i < p.m && n + column + 16 * j < p.n)
                out[(m + row + 16 * i) * p.n + n + column + 16 * j] = sums[i][j];
}

// A warp for each entry.
extern "C" __global__ void add_parts(
    const double2 *partial, double2 *out, long long entries, long long area, long long parts
) {
    long long index = blockIdx.x * 8ll + threadIdx.x / 32, matrix = index;
    if (index >= entries) return;
    long long place = digit(matrix, area);
    double2 sum = {0, 0};
    #pragma unroll 4
    for (long long part = threadIdx.x % 32; part < parts; part += 32) {
        double2 term = partial[(matrix * parts + part) * area + place];
        sum.x += term.x, sum.y += term.y;
    }
    for (int reach = 16; reach; reach /= 2) {
        sum.x += __shfl_down_sync(~0u, sum.x, reach);
        sum.y += __shfl_down_sync(~0u, sum.y, reach);
    }
    if (threadIdx.x % 32 == 0) out[index] = sum;
}
"""
_PRODUCT = np.dtype([("fields", np.int64, 17)])


@cache
def _kernel(name: str) -> Any:
    return cupy.RawKernel(SOURCE, name)


def _strides(array: Array) -> list[int]:
    """In entries, for four axes. An axis of size one is repeated."""
    steps = zip(array.shape, array.strides, strict=True)
    return [0] * (4 - array.ndim) + [stride // 16 * (size > 1) for size, stride in steps]


def matmul(first: Any, second: Any) -> Any:
    """first @ second, for complex matrices with up to two leading axes."""
    first, second = (it.astype(complex, copy=False) for it in (first, second))
    leading = np.broadcast_shapes(first.shape[:-2], second.shape[:-2])
    (m, k), n, count = first.shape[-2:], second.shape[-1], math.prod(leading)
    if min(m, n, k) >= 16:
        name, blocks = "tiled", count * math.ceil(m / TILE) * math.ceil(n / TILE)
        parts = max(min(BUSY_BLOCKS // blocks, k // 64), 1)
        blocks *= parts
    else:
        name, entries = "thin", count * m * n
        parts = max(min(4 * BUSY_BLOCKS * THREADS // entries, k // 32, 1024), 1)
        blocks = math.ceil(entries * parts / THREADS)
    result = cupy.empty((*leading, m, n), complex)
    partial = result if parts == 1 else cupy.empty(parts * result.size, complex)
    fields = [it.data.ptr for it in (first, second, partial)]
    fields += [*(1, 1, *leading)[-2:], m, n, k, parts, *_strides(first), *_strides(second)]
    _kernel(name)((blocks,), (THREADS,), (np.array(fields, np.int64).view(_PRODUCT),))
    if parts > 1:
        arguments = partial, result, *map(np.int64, (result.size, m * n, parts))
        _kernel("add_parts")((math.ceil(result.size / 8),), (THREADS,), arguments)
    return result
