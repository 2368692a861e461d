package dev.watchkeeper.cache.internal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.cache.Selector;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class SelectorPathsTest {
    @Property(tries = 300, seed = "16")
    void everySelectorThatMatchesIsFoundAndNoneOfEqualitiesThatDoesNot(@ForAll long seed) {
        var random = new Random(seed);
        List<String> terms = List.of("a=1", "a=2", "b=1", "c=", "b in (1,2)", "c", "!b", "a!=1", "c>0", "b notin (2)");
        Selector selector = Selector.parse(random.ints(random.nextInt(4), 0, terms.size())
                .mapToObj(terms::get)
                .collect(Collectors.joining(",")));
        Map<String, String> labels = Stream.of("a", "b", "c", "d")
                .filter(key -> random.nextInt(4) > 0)
                .collect(Collectors.toMap(
                        key -> key, key -> List.of("1", "2", "").get(random.nextInt(3))));
        List<String> filed = SelectorPaths.of("ns", selector);
        for (String from : List.of("ns", "")) {
            boolean found =
                    !SelectorPaths.matching(from, labels, filed::contains).isEmpty();
            if (selector.matches(labels) || selector.toString().matches("(a=.,?)?(b=1)?")) {
                assertThat(found).isEqualTo(selector.matches(labels));
            }
        }
        assertThat(SelectorPaths.matching("other", labels, filed::contains)).isEmpty();
    }
}
