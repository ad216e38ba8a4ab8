import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.DisplayName;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/**
 * Uses what unit tests usually use. The Java image archives the classes that load while this is
 * compiled and run.
 */
public final class TrainingTest {
    private List<Integer> numbers;

    public static void main(String[] arguments) {
        LauncherFactory.create().execute(LauncherDiscoveryRequestBuilder.request()
                .selectors(DiscoverySelectors.selectClasspathRoots(Set.of(Path.of(arguments[0]))))
                .build());
    }

    @BeforeEach
    void fill() {
        numbers = List.of(1, 2);
    }

    @Test
    @DisplayName("The usual assertions")
    void passes() {
        assertTrue(numbers.contains(1));
        assertArrayEquals(new int[] {1}, new int[] {numbers.get(0)});
        assertThrows(IndexOutOfBoundsException.class, () -> numbers.get(2));
        assertThat(numbers).containsExactly(1, 2);
        assertThat(numbers.size()).isEqualTo(2);
        assertThat(numbers.toString()).contains("1");
    }

    @ParameterizedTest
    @ValueSource(ints = 3)
    @CsvSource("4")
    void fails(int size) {
        assertEquals(size, numbers.size());
    }
}
