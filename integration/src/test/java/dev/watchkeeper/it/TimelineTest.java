package dev.watchkeeper.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.cli.history.internal.TimelineServer;
import dev.watchkeeper.recorder.internal.journal.Entry;
import dev.watchkeeper.recorder.internal.journal.Journal;
import dev.watchkeeper.recorder.internal.journal.JournalIndex;
import dev.watchkeeper.recorder.internal.journal.NewRecords;
import dev.watchkeeper.recorder.internal.journal.Span;
import dev.watchkeeper.recorder.internal.query.History;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.store.Stores;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.openqa.selenium.WebElement;
import tools.jackson.databind.node.ObjectNode;

/** A journal of three days with 5,000 lanes, whose recorder was down for two hours, and is down now. */
class TimelineTest {
    private final Instant now = Instant.now().truncatedTo(ChronoUnit.MINUTES);
    private final Instant outage = now.minus(Duration.ofHours(30));
    private final Instant burst = now.minus(Duration.ofHours(5));

    @TempDir
    Path directory;

    private static Entry entry(Instant time, String kind, String name, String json) {
        ObjectNode body = NewRecords.head(time, "UPDATED", "v1", kind)
                .setAll((ObjectNode) Json.tree(json.replace('\'', '"').getBytes(UTF_8)));
        return new Entry(
                0,
                time,
                "UPDATED",
                kind.equals("Deployment") ? "apps/v1" : "v1",
                kind,
                "shop",
                name,
                name,
                new Entry.Subject("apps/v1", kind.equals("Event") ? "Deployment" : kind, "shop", name),
                Json.bytes(body));
    }

    private SqlStore journal() throws IOException {
        List<Entry> entries = new ArrayList<>();
        IntStream.range(0, 5000)
                .forEach(i -> entries.add(
                        entry(now.minus(Duration.ofHours(70)).plusSeconds(i), "ConfigMap", "c" + i, "{'object': {}}")));
        IntStream.range(0, 324)
                .forEach(i -> entries.add(entry(
                        burst,
                        "Deployment",
                        "web",
                        "{'changes': [{'path': '/conf', 'from': 'a\\nb\\nc', 'to': 'a\\nB\\nc'}], 'object': {}}")));
        entries.add(entry(burst.plusMillis(1), "Event", "web", "{'object': {'type': 'Warning', 'reason': 'BackOff'}}"));
        SqlStore store = Stores.sqlite(directory);
        store.transaction(sql -> {
            Journal.create(sql, false, "default");
            Journal.note(sql, "deployments", Kind.of("apps/v1", "Deployment"));
            Journal.note(sql, "configmaps", Kind.of("v1", "ConfigMap"));
            new Span("apps/v1", "Deployment", "", "", now.minus(Duration.ofDays(3)), outage).save(sql, outage);
            new Span("apps/v1", "Deployment", "", "", outage.plus(Duration.ofHours(2)), now.minus(Duration.ofHours(1)))
                    .save(sql, outage);
            new Span("v1", "ConfigMap", "", "", now.minus(Duration.ofDays(3)), now.minus(Duration.ofHours(1)))
                    .save(sql, outage);
            return Journal.append(sql, entries);
        });
        while (JournalIndex.advance(store)) {}
        return store;
    }

    private static String shown(Instant time) {
        return time.toString().replace('T', ' ').replace("Z", " UTC");
    }

    @Test
    void unrecordedTimeIsNeverQuietAndEveryRecordAndLaneCanBeReachedAndShared() throws IOException {
        try (SqlStore store = journal();
                var server = new TimelineServer(store, 0);
                var browser = new Browser(1100, 800)) {
            browser.driver.get(server.url() + "?zone=UTC");
            browser.awaitText(
                    "#message",
                    "From " + shown(now.minus(Duration.ofHours(1))),
                    "ConfigMap, Deployment were not being recorded");

            browser.driver.findElement(By.id("search")).sendKeys("deploy/web", Keys.ENTER);
            await().until(() -> browser.driver.getCurrentUrl().contains("search="));
            await().ignoreExceptions()
                    .untilAsserted(() -> browser.driver
                            .findElement(By.cssSelector("#lanes button.warning"))
                            .sendKeys(Keys.ENTER));
            browser.awaitText("#records", "325 records", "page 1 of 2");
            assertThat(browser.text("#records summary")).contains("BackOff");
            await().until(() ->
                    browser.run("return document.activeElement.tagName").equals("H2"));
            browser.driver.findElement(By.linkText("Next page")).click();
            browser.awaitText("#records", "page 2 of 2");
            browser.driver.findElement(By.cssSelector("#records summary")).click();
            await().until(() -> browser.driver.getCurrentUrl().contains("expand="));

            browser.driver.executeCdpCommand("Emulation.setTimezoneOverride", Map.of("timezoneId", "Asia/Tokyo"));
            browser.driver.get(browser.driver.getCurrentUrl());
            browser.awaitText("#records details[open]", "  a\n- b\n+ B\n  c", shown(burst));
            assertThat(browser.text("#axis")).contains(" UTC").doesNotContain("UTC+9");

            browser.driver
                    .findElement(By.id("time"))
                    .sendKeys(outage.plus(Duration.ofHours(1)).toString(), Keys.ENTER);
            browser.awaitText("#message", "was not all recorded", "From " + shown(outage));
            assertThat(browser.driver.findElements(By.cssSelector("#axis .hole")))
                    .isNotEmpty();

            browser.driver.get(
                    server.url() + "?from=" + now.minus(Duration.ofDays(3)).toEpochMilli() + "&first=4900");
            browser.awaitText("#more", "Lanes 4901 to 5000 of 5001");
            assertThat(
                            browser.run(
                                    "lanes.scrollTop = 900; return Math.round(axis.getBoundingClientRect().top - lanes.getBoundingClientRect().top)"))
                    .isEqualTo(0L);
            browser.save("timeline-days");
        }
    }

    private static void type(Browser browser, String field, String text) {
        WebElement input = browser.driver.findElement(By.id(field));
        input.clear();
        input.sendKeys(text, Keys.ENTER);
    }

    @Test
    void theSearchTakesWhatHistoryTakesAndThePageKeepsTheReadersPlace() throws IOException {
        try (SqlStore store = journal();
                var server = new TimelineServer(store, 0);
                var browser = new Browser(1100, 800)) {
            browser.driver.get(server.url() + "?zone=Asia/Kolkata");
            browser.awaitText("#recorded", "ConfigMap, Deployment, in all namespaces");
            assertThat(browser.driver.getCurrentUrl()).doesNotContain("from=", "to=");

            String days = server.url() + "?zone=Asia/Kolkata&from="
                    + now.minus(Duration.ofDays(3)).toEpochMilli();
            browser.driver.get(days);
            browser.awaitText("#message p", "until now", "ConfigMap, Deployment were");
            browser.driver.findElement(By.linkText("Next lanes")).sendKeys(Keys.ENTER);
            browser.awaitText("#more", "Lanes 101 to 200");
            assertThat(browser.run("return document.activeElement.text")).isEqualTo("Next lanes");

            browser.run("[...lanes.querySelectorAll('button')].at(-1).click()");
            browser.awaitText("#records", "1 record");
            browser.driver.get(browser.driver.getCurrentUrl());
            await().until(() -> ((Number) browser.run("return lanes.scrollTop")).intValue() > 1000);

            type(browser, "search", "cm");
            browser.awaitText("#more", "of 5000");
            await().until(() -> browser.text("#records").isEmpty());
            type(browser, "search", "secrets");
            browser.awaitText("#message", "No resource 'secrets' was ever recorded");
            for (String search : List.of("deployments", "deploy web", "deploy/web -n shop", "we")) {
                type(browser, "search", "deploy/web -n other");
                browser.awaitText("#message", "No record matches");
                type(browser, "search", search);
                browser.awaitText("#lanes", "Deployment/shop/web");
            }

            browser.driver.findElement(By.linkText("Deployment/shop/web")).sendKeys(Keys.ENTER);
            await().until(() -> "All lanes".equals(browser.run("return document.activeElement.text")));
            browser.driver.get(days + "&lane=Deployment/shop/web&since=0&until=" + now.toEpochMilli());
            browser.awaitText("#records", "not being followed", "UTC+5:30");
            assertThat(browser.text("body")).doesNotContainPattern("\\dZ");

            type(browser, "time", browser.text("#records summary").replaceFirst(" EVENT.*", ""));
            await().until(() -> browser.driver
                    .getCurrentUrl()
                    .contains("from=" + burst.minusSeconds(1800).toEpochMilli()));
        }
    }

    @Test
    void onAPhoneAMarkFitsAFingerAndItsRecordsComeIntoView() throws IOException {
        try (SqlStore store = journal();
                var server = new TimelineServer(store, 0);
                var browser = new Browser(390, 700)) {
            browser.driver.get(server.url());
            browser.awaitText("#lanes", "Deployment/shop/web");
            WebElement mark = browser.driver.findElement(By.cssSelector("#lanes button.warning"));
            assertThat(mark.getSize().getWidth()).isGreaterThanOrEqualTo(24);
            browser.save("timeline-phone");
            mark.click();
            browser.awaitText("#records", "BackOff");
            await().until(() -> (Boolean) browser.run(
                    "return document.querySelector('#records summary').getBoundingClientRect().bottom < innerHeight"));
        }
    }

    @Test
    void anAnswerThatRetentionOvertakesIsWholeOrSaysSo() throws IOException {
        try (SqlStore store = journal()) {
            var state =
                    new History(store, new History.Query("", "", "", Set.of(), null, now.minus(Duration.ofHours(2))));
            var records = new History(store, new History.Query("", "", "", Set.of(), null, null));
            List<String> objects = new ArrayList<>();
            records.read(first -> {
                if (first.id() == 1) {
                    state.readState(entry -> {
                        if (objects.isEmpty()) {
                            store.transaction(
                                    sql -> Journal.prune(sql, now.minus(Duration.ofHours(6)), Long.MAX_VALUE));
                        }
                        objects.add(entry.name());
                    });
                }
            });
            assertThat(objects).hasSize(5001);
            assertThat(records.caveats(false)).anyMatch(caveat -> caveat.contains("not whole"));
        }
    }
}
