package dev.watchkeeper.cache.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class PostingsTest {
    @Property(tries = 20, seed = "7")
    void itAgreesWithASetWhileItGrowsPastAListAndEmptiesAgain(@ForAll long seed) {
        var random = new Random(seed);
        List<Object> things = Stream.generate(Object::new).limit(60).toList();
        var postings = new Postings<Object>();
        Set<Object> model = new HashSet<>();
        for (int step = 0; step < 1200; step++) {
            Object thing = things.get(random.nextInt(things.size()));
            if (random.nextInt(100) < (step % 600 < 200 ? 90 : 1)) {
                postings.add("v", thing);
                model.add(thing);
            } else {
                postings.remove("v", thing);
                model.remove(thing);
            }
            assertThat(new ArrayList<>(postings.get("v"))).hasSameSizeAs(model).matches(model::containsAll);
            assertThat(postings.isEmpty()).isEqualTo(model.isEmpty());
        }
    }
}
