package dev.watchkeeper.cli.doctor.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.watchkeeper.diagnostics.Finding;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DoctorTest {
    private static final String SCRAPE = """
    controller_runtime_active_workers{controller="mysqlcluster"} 2
    controller_runtime_max_concurrent_reconciles{controller="mysqlcluster"} 1
    controller_runtime_reconcile_total{controller="mysqlcluster",result="requeue_after"} 829
    controller_runtime_reconcile_total{controller="mysqlcluster",result="success"} 2464
    workqueue_adds_total{name="mysqlcluster"} 3302
    workqueue_depth{name="mysqlcluster"} 7
    workqueue_retries_total{name="mysqlcluster"} 829
    """;

    private static Scrape parse(String text) {
        try {
            return ScrapeReader.read(new ByteArrayInputStream(text.getBytes(UTF_8)), "test");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static List<Finding> diagnose(String first, String second) {
        return new MetricsDiagnosis(parse(first), parse(second), Duration.ofSeconds(60)).findings();
    }

    private static String gets(int count) {
        return "rest_client_requests_total{code=\"200\",host=\"a\",method=\"GET\"} " + count + "\n";
    }

    @Test
    void oneScrapeShowsTheBacklogTheDoubledNameAndWhatToScrapeNext() {
        var diagnosis = new MetricsDiagnosis(null, parse(SCRAPE), Duration.ofSeconds(1));
        assertThat(String.join(
                        "\n",
                        new Verdict(diagnosis.findings(), List.of(), diagnosis.advice(), diagnosis.elsewhere())
                                .describe()))
                .containsSubsequence(
                        "mysqlcluster (likely)",
                        "backlog of 7 with its workers all busy",
                        "2 active workers against a maximum of 1 suggests two controllers under one name",
                        "Next:",
                        "rest_client_requests_total");
    }

    @ParameterizedTest
    @CsvSource({"1080,true", "1200,true", "1320,true", "1070,false", "1330,false"})
    void getsNearTwentyASecondPointAtTheLimitAndAtDiscovery(int gained, boolean throttled) {
        List<Finding> findings = diagnose(gets(5000), gets(5000 + gained));
        assertThat(findings)
                .extracting(Finding::code)
                .isEqualTo(throttled ? List.of("client-throttling", "repeated-discovery") : List.of());
        findings.forEach(finding -> assertThat(finding.remedy())
                .containsSubsequence("Upgrade controller-runtime", "0.15", "before raising the limit"));
    }

    @Test
    void scrapesOfOneProcessAreReadInTheirOrderInTime() {
        String started = "process_start_time_seconds 1.8e9\n";

        assertThat(diagnose(started + gets(6200), started + gets(5000)))
                .isNotEmpty()
                .isEqualTo(diagnose(started + gets(5000), started + gets(6200)));
    }

    @Test
    void aQuantileInTheTopBucketIsALowerBoundAndOldUrlsProveDiscovery() {
        IntFunction<String> scrape = count -> gets(count)
                + "rest_client_request_latency_seconds_bucket{url=\"https://a/apis/x/v1?timeout=32s\",verb=\"GET\",le=\"0.512\"} 1\nrest_client_request_latency_seconds_bucket{url=\"https://a/apis/x/v1?timeout=32s\",verb=\"GET\",le=\"+Inf\"} "
                + count
                + "\nrest_client_request_latency_seconds_count{url=\"https://a/apis/x/v1?timeout=32s\",verb=\"GET\"} "
                + count;
        List<Finding> findings = diagnose(scrape.apply(100), scrape.apply(1300));
        assertThat(findings.get(0).evidence()).contains("at least 0.512 s");
        assertThat(findings.get(1).certain()).isTrue();
    }

    @Test
    void aLimiterThatIsMeasuredIdleIsNotBlamed() {
        String idle = "rest_client_rate_limiter_duration_seconds_sum{verb=\"GET\"} 0.1\n";
        assertThat(diagnose(gets(0) + idle, gets(1200) + idle)).isEmpty();
    }

    @Test
    void textIsTakenAsPeoplePasteIt() throws IOException {
        String pasted =
                "$ curl localhost:8080/metrics | grep mysql\r\n  % Total    % Received\r\n100  9k    0  9k --:--:-- 912k"
                        + SCRAPE.replace("\n", "\r\n    ")
                                .replace("mysqlcluster", "\u001b[01;31m\u001b[Kmysqlcluster\u001b[m\u001b[K")
                        + SCRAPE;
        assertThat(ScrapeReader.read(
                                new ByteArrayInputStream(("\uFEFF" + pasted).getBytes(StandardCharsets.UTF_16LE)),
                                "paste")
                        .samples())
                .isEqualTo(parse(SCRAPE).samples().toList());
        assertThatThrownBy(() -> ScrapeReader.read(new ByteArrayInputStream("<html>".getBytes(UTF_8)), "page.html"))
                .hasMessageContaining("page.html has no");
    }

    /** The scrapes are those of a real operator with one fault at a time; scripts/record-scrapes makes them. */
    @ParameterizedTest
    @CsvSource({
        "none,''",
        "polling,''",
        "errors,failing-object",
        "terminal,failing-object",
        "panics,failing-object",
        "writeloop,hot-loop",
        "requeueloop,hot-loop",
        "slow,workers-saturated",
        "stuck,stuck-reconcile workers-saturated",
        "qps2,client-throttling workers-saturated",
        "qps20,client-throttling workers-saturated"
    })
    void eachFaultOfAGoOperatorIsNamedFromOneScrapeAndFromTwo(String fault, String codes) throws IOException {
        String stem =
                getClass().getResource("/scrapes/" + fault + "-1.txt").getPath().replace("1.txt", "");

        for (Verdict verdict : List.of(
                Doctor.examine(stem + "2.txt", null, Duration.ofSeconds(1)),
                Doctor.examine(stem + "1.txt", stem + "2.txt", Duration.ofSeconds(10)))) {
            assertThat(verdict.findings().stream().map(Finding::code).sorted().collect(Collectors.joining(" ")))
                    .as("%s", verdict)
                    .isEqualTo(codes);
            assertThat(String.join("\n", verdict.describe()))
                    .doesNotContain("Upgrade")
                    .contains("Metrics name no object");
        }
    }

    @Test
    void aSeriesForEachUrlIsSummedAsItIsRead() {
        String series =
                "rest_client_request_latency_seconds_count{url=\"https://a/api/v1/namespaces/n/pods/p%d\",verb=\"GET\"} 2\n";
        Scrape scrape =
                parse(IntStream.range(0, 1000).mapToObj(series::formatted).collect(Collectors.joining()));
        assertThat(scrape.samples())
                .singleElement()
                .extracting(Scrape.Sample::value)
                .isEqualTo(2000.0);
    }
}
