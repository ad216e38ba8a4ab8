import java.io.BufferedReader;
import java.io.BufferedWriter;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStreamWriter;
import java.io.PrintWriter;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.text.DecimalFormat;
import java.time.LocalDate;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Random;
import java.util.Scanner;
import java.util.Stack;
import java.util.StringTokenizer;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Uses what students' programs usually use. The Java image archives the classes that load while
 * this is compiled and run.
 */
public final class Training {
    private enum Size { SMALL, LARGE }

    private record Item(String name, int count, Size size) {}

    private Training() {}

    public static void main(String[] arguments) throws IOException {
        read();
        print(arguments.length, 2L, 0.5, 'c', "text");
        collect();
    }

    private static void read() throws IOException {
        new Scanner(System.in).hasNextLine();
        new BufferedReader(new InputStreamReader(System.in)).readLine();
        Files.readAllLines(Path.of("Training.java"));
        try (Scanner in = new Scanner("1 2 3.5 word rest\n")) {
            System.out.println(in.nextInt() + in.nextLong() + in.nextDouble() + in.next());
            System.out.println(new StringTokenizer(in.nextLine()).nextToken().split("\\s+")[0]);
            in.nextInt();
        } catch (RuntimeException error) {
            error.printStackTrace(System.out);
        }
    }

    /** Each shape of concatenation has classes of its own, which are otherwise made at each run. */
    private static void print(int small, long large, double real, char letter, String text) {
        PrintWriter out = new PrintWriter(new BufferedWriter(new OutputStreamWriter(System.out)));
        out.println(List.of("a" + small, "a" + large, "a" + real, "a" + letter, "a" + text));
        out.println(List.of(small + "a", large + "a", real + "a", text + "a", text + text));
        out.println(List.of(small + " " + small, large + " " + large, text + " " + text));
        out.println(List.of(text + " " + small, text + " " + large, text + " " + real));
        out.println(List.of("a" + small + "b", "a" + text + "b", "a" + small + "b" + text));
        out.println("a" + small + "b" + small + "c" + small + "d" + text + "e" + real);
        out.printf("%d %,d %.2f %c %-8s%n", small, large, real, letter, text);
        out.println(new DecimalFormat("0.00").format(real));
        out.println(BigInteger.valueOf(large).pow(80));
        out.println(BigDecimal.valueOf(real).setScale(2, RoundingMode.HALF_UP));
        out.println(LocalDate.parse("2000-01-01").plusDays(small));
        out.flush();
    }

    private static void collect() {
        List<Item> items = new ArrayList<>();
        for (Size size : Size.values()) {
            switch (size) {
                case SMALL -> items.add(new Item("pin", new Random(1).nextInt(9), size));
                default -> items.add(new Item("box", (int) (9 * Math.random()), size));
            }
        }
        items.sort(Comparator.comparing(Item::name).thenComparingInt(Item::count).reversed());
        Map<String, Integer> counts = new TreeMap<>();
        items.forEach(item -> counts.merge(item.name(), item.count(), Integer::sum));
        System.out.println(new HashSet<>(items) + " " + counts);
        System.out.println(items.stream().collect(Collectors.groupingBy(Item::size)));
        System.out.println(items.stream().map(Item::name).collect(Collectors.joining(",")));
        System.out.println(items.stream().mapToInt(Item::count).sum());

        int[] numbers = IntStream.range(0, 9).filter(n -> n > 1).map(n -> -n).toArray();
        Arrays.sort(numbers);
        List<Integer> list = Arrays.stream(numbers).boxed().sorted().collect(Collectors.toList());
        Collections.sort(list, (a, b) -> b - a);
        System.out.println(List.of(new ArrayDeque<>(list), new LinkedList<>(list),
                new PriorityQueue<>(list), new TreeSet<>(list), new Stack<Integer>()));
    }
}
