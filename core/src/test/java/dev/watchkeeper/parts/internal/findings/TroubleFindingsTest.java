package dev.watchkeeper.parts.internal.findings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.watchkeeper.diagnostics.Finding;
import dev.watchkeeper.runtime.internal.Trouble;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TroubleFindingsTest {
    @Test
    void watchesThatOneRemedyMendsMakeOneFinding() {
        Stream<Trouble> troubles = Stream.of(
                Trouble.of(Trouble.Sort.FORBIDDEN, "v1 Pod", "no", 0),
                Trouble.of(Trouble.Sort.FORBIDDEN, "apps/v1 Deployment", "never", 0),
                Trouble.of(Trouble.Sort.NOT_SERVED, "a.dev/v1 Widget", "gone", 0),
                Trouble.of(Trouble.Sort.NOT_SERVED, "b.dev/v1 Gadget", "gone", 0),
                Trouble.of(Trouble.Sort.STORE, "v1 Secret", "full", 0),
                Trouble.of(Trouble.Sort.BLIND, "v1 Node", "stalled", 0));

        assertThat(TroubleFindings.ofWatches(troubles, "east"))
                .extracting(Finding::code, Finding::subject, Finding::evidence)
                .containsExactly(
                        tuple(
                                "forbidden-watch",
                                "2 watches of the member east",
                                "v1 Pod: no\napps/v1 Deployment: never"),
                        tuple("missing-kind", "a.dev/v1 Widget", "gone"),
                        tuple("missing-kind", "b.dev/v1 Gadget", "gone"),
                        tuple("stale-watch", "v1 Secret", "full"),
                        tuple("stale-watch", "v1 Node", "stalled"));
    }

    @Test
    void aLongListOfWatchesIsCutShort() {
        Stream<Trouble> troubles =
                IntStream.range(0, 12).mapToObj(i -> Trouble.of(Trouble.Sort.BLIND, "kind " + i, "stalled", 0));

        assertThat(TroubleFindings.ofWatches(troubles, "")).singleElement().satisfies(finding -> {
            assertThat(finding.subject()).isEqualTo("12 watches");
            assertThat(finding.evidence()).endsWith("kind 9: stalled\nand 2 more");
        });
    }

    @ParameterizedTest
    @CsvSource({
        "the API answered 403,the API answered 500,false",
        "HTTP 403 for shop/a,HTTP 403 for shop/b,true",
        "error 1045,error 2003,false",
        "no answer in 412 ms,no answer in 530 ms,true",
        "1 of 3 Pods are ready,2 of 3 Pods are ready,true"
    })
    void anErrorsCodeTellsCausesApartAndNoOtherNumberDoes(String one, String other, boolean same) {
        assertThat(TroubleFindings.causeOf(Trouble.of(Trouble.Sort.FAILING, "shop/a", one, 0))
                        .equals(TroubleFindings.causeOf(Trouble.of(Trouble.Sort.FAILING, "shop/b", other, 0))))
                .isEqualTo(same);
    }
}
