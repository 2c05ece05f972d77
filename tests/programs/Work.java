// SPDX-License-Identifier: MIT OR Apache-2.0

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Usage: java Work SECONDS. Builds, sorts and looks up words, with the library's collections. */
public class Work {
    static long total;

    static List<String> build(int seed) {
        List<String> words = new ArrayList<>();
        for (int i = 0; i < 2000; i++) {
            words.add(Integer.toHexString((i + seed) * 0x9e3779b1));
        }
        return words;
    }

    static void sort(List<String> words) {
        words.sort((left, right) -> left.compareTo(right));
    }

    static void count(List<String> words) {
        Map<String, Integer> counts = new HashMap<>();
        for (String word : words) {
            counts.merge(word.substring(1), 1, Integer::sum);
        }
        total += counts.size();
    }

    static long mix(long value) {
        for (int i = 0; i < 20000; i++) {
            value = value * 6364136223846793005L + (value >>> 29);
        }
        return value;
    }

    static long descend(int depth) {
        return depth == 0 ? mix(total) : descend(depth - 1) + 1;
    }

    static void round(int seed) {
        List<String> words = build(seed);
        sort(words);
        count(words);
        total += descend(30);
    }

    public static void main(String[] arguments) {
        long end = System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);
        System.out.println("running");
        for (int seed = 0; System.nanoTime() < end; seed++) {
            round(seed);
        }
    }
}
