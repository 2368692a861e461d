package dev.watchkeeper.cache.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class CompressorTest {
    private final Compressor compressor = new Compressor();
    private final Random random = new Random(1);

    @Property(tries = 60, seed = "22")
    void everyStateOfEveryFamilyComesBackExactly(@ForAll long seed) {
        var random = new Random(seed);
        List<byte[]> texts = new ArrayList<>(List.of(new byte[0]));
        List<Compressed> states = new ArrayList<>(List.of(compress(texts.get(0), 0, null)));
        for (int step = 0; step < 120; step++) {
            int from = random.nextInt(texts.size());
            texts.add(edited(texts.get(from), random));
            states.add(
                    compress(texts.get(step + 1), random.nextInt(4), random.nextBoolean() ? states.get(from) : null));
        }
        for (int i = 0; i < texts.size(); i++) {
            assertThat(states.get(i).expand()).isEqualTo(texts.get(i));
            assertThat(states.get(i).expandAfter(new byte[] {7}))
                    .hasSize(texts.get(i).length + 1)
                    .startsWith(7);
        }
    }

    /** Replaces some stretches by digits, noise, runs or pieces of the text, now and then very long ones. */
    private static byte[] edited(byte[] text, Random random) {
        var out = new ByteArrayOutputStream();
        for (int at = 0, edits = 1 + random.nextInt(4); edits >= 0; edits--) {
            int kept = edits == 0 ? text.length - at : random.nextInt(text.length - at + 1);
            out.write(text, at, kept);
            at += kept + random.nextInt(Math.min(40, text.length - at - kept) + 1);
            byte[] piece = new byte[random.nextInt(random.nextInt(200) == 0 ? 80_000 : 90)];
            int start = random.nextInt(text.length + 1);
            switch (random.nextInt(5)) {
                case 0 -> random.nextBytes(piece);
                case 1 -> Arrays.fill(piece, (byte) random.nextInt(256));
                case 2 ->
                    piece = hex(random, piece.length).substring(piece.length).getBytes(UTF_8);
                case 3 -> piece = Arrays.copyOfRange(text, start, Math.min(text.length, start + piece.length));
                default -> piece = "/:`gAF09af".repeat(random.nextInt(3)).getBytes(UTF_8);
            }
            out.writeBytes(piece);
        }
        return out.toByteArray();
    }

    @Test
    void aSiblingCostsHalfAByteForEachOfItsOwnDigits() {
        String template = words(60);
        compress(template.replace("#", hex(random, 32)), 1, null);

        assertThat(compress(template.replace("#", hex(random, 32)), 1, null).storedBytes())
                .isBetween(32, 48);
    }

    @Test
    void siblingsThatChangeAlikeShareAgain() {
        String pending = words(40);
        String running = pending + words(25);
        List<String> ids = Stream.generate(() -> hex(random, 8)).limit(10).toList();
        List<Compressed> before = ids.stream()
                .map(id -> compress(pending.replace("#", id), 1, null))
                .toList();

        assertThat(IntStream.range(0, 10)
                        .mapToObj(i -> compress(running.replace("#", ids.get(i)), 1, before.get(i))
                                .base())
                        .distinct())
                .singleElement()
                .isNotSameAs(before.get(0).base());
    }

    @Test
    void anObjectThatKeepsChangingNeverCostsMuchMoreThanAFreshOne() {
        var text = new StringBuilder(words(70));
        Compressed state = compress(text.toString(), 1, null);
        for (int i = 0; i < 500; i++) {
            text.setCharAt(random.nextInt(text.length()), (char) random.nextInt('g', 'z'));
            state = compress(text.toString(), 1, state);
            assertThat(state.base().storedBytes() + state.deltaBytes()).isLessThan(text.length() * 6 / 5);
        }
    }

    @Test
    void largeObjectsGetEntropyCoding() {
        byte[] noise = new byte[4096];
        random.nextBytes(noise);

        assertThat(compress(Base64.getEncoder().encodeToString(noise), 1, null).storedBytes())
                .isLessThan(4300);
    }

    @Test
    void aBaseGoesWithItsLastUser() {
        IntStream.range(0, 3).forEach(family -> compress(words(20), family, null));
        var base = new WeakReference<>(compress(words(20), 3, null).base());

        while (base.get() != null) {
            System.gc();
        }
        assertThat(compress(words(20), 3, null).delta()).isNull();
    }

    @Property(tries = 200, seed = "22")
    void identifiersComeBackExactlyWhateverTheirForm(@ForAll long seed) {
        var random = new Random(seed);
        var uid = new StringBuilder(new UUID(random.nextLong(), random.nextLong()).toString());
        if (random.nextBoolean()) {
            uid.setCharAt(random.nextInt(36), "-/:`gAF0\u0130".charAt(random.nextInt(9)));
        }
        String version =
                List.of("", "0", "-", "+", "999999999999").get(random.nextInt(5)) + random.nextInt(Integer.MAX_VALUE);

        var snapshot = new Samples()
                .pack(Map.of("metadata", Map.of("name", "a", "uid", uid.toString(), "resourceVersion", version)));

        assertThat(snapshot.uid()).isEqualTo(uid.toString());
        assertThat(snapshot.resourceVersion()).isEqualTo(version);
    }

    private Compressed compress(String text, int family, Compressed previous) {
        return compress(text.getBytes(UTF_8), family, previous);
    }

    private Compressed compress(byte[] text, int family, Compressed previous) {
        // As in a reused buffer, more follows the text.
        byte[] buffer = Arrays.copyOf(text, 2 * text.length);
        System.arraycopy(text, 0, buffer, text.length, text.length);
        return compressor.compress(buffer, text.length, family, previous);
    }

    /** Text that does not compress, with a # in the middle. */
    private String words(int count) {
        return IntStream.range(0, count)
                .mapToObj(i -> i == count / 2 ? "#" : Long.toString(random.nextLong(), 36))
                .collect(Collectors.joining(" "));
    }

    private static String hex(Random random, int bytes) {
        byte[] value = new byte[bytes];
        random.nextBytes(value);
        return HexFormat.of().formatHex(value);
    }
}
