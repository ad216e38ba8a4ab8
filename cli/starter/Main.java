import java.util.Scanner;

public class Main {
    public static void main(String[] arguments) {
        Scanner input = new Scanner(System.in);
        long a = input.nextLong(), b = input.nextLong();
        System.out.println(a + b);
    }
}
