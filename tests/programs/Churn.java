// SPDX-License-Identifier: MIT OR Apache-2.0

import java.lang.invoke.MethodHandles;
import java.util.function.LongUnaryOperator;

/**
 * Usage: java Churn ROUNDS MILLISECONDS. Runs two classes in turn, and unloads each after its turn,
 * so that each one's compiled code takes the other's place. Only even calls Even, and odd Odd.
 */
public class Churn {
    static class Even implements LongUnaryOperator {
        @Override
        public long applyAsLong(long value) {
            for (int i = 0; i < 5000; i++) {
                value = value * 31 + (value >>> 7);
            }
            return value;
        }
    }

    static class Odd implements LongUnaryOperator {
        @Override
        public long applyAsLong(long value) {
            for (int i = 0; i < 5000; i++) {
                value = value * 37 + (value >>> 9);
            }
            return value;
        }
    }

    static long total;

    static LongUnaryOperator load(String name) throws Exception {
        try (var file = Churn.class.getResourceAsStream("Churn$" + name + ".class")) {
            var hidden = MethodHandles.lookup().defineHiddenClass(file.readAllBytes(), true);
            return (LongUnaryOperator) hidden.lookupClass().getDeclaredConstructor().newInstance();
        }
    }

    static void even(LongUnaryOperator work, long end) {
        while (System.nanoTime() < end) {
            total = work.applyAsLong(total);
        }
    }

    static void odd(LongUnaryOperator work, long end) {
        while (System.nanoTime() < end) {
            total = work.applyAsLong(total);
        }
    }

    public static void main(String[] arguments) throws Exception {
        long length = Long.parseLong(arguments[1]) * 1_000_000;
        for (int round = Integer.parseInt(arguments[0]); round > 0; round--) {
            even(load("Even"), System.nanoTime() + length);
            System.gc();
            odd(load("Odd"), System.nanoTime() + length);
            System.gc();
        }
    }
}
