package dev.watchkeeper.workloads;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.watchkeeper.controller.TerminalException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.function.IntPredicate;
import java.util.random.RandomGenerator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CronTimesTest {
    private static final ZoneId BERLIN = ZoneId.of("Europe/Berlin");

    @ParameterizedTest
    @CsvSource({
        "30 2 * * *,        2027-03-27T01:30:00Z, 2027-03-28T01:30:00Z, 2027-03-29T00:30:00Z",
        "30 2 * * *,        2027-10-30T00:30:00Z, 2027-10-31T00:30:00Z, 2027-11-01T01:30:00Z",
        "0 * * * *,         2027-10-30T23:00:00Z, 2027-10-31T00:00:00Z, 2027-10-31T01:00:00Z",
        "0 * * * *,         2027-03-28T00:00:00Z, 2027-03-28T01:00:00Z, 2027-03-28T02:00:00Z",
        "0 0 29 2 *,        2096-03-01T00:00:00Z, 2104-02-28T23:00:00Z, 2108-02-28T23:00:00Z",
        "0 0 13 * fri,      2027-01-09T00:00:00Z, 2027-01-12T23:00:00Z, 2027-01-14T23:00:00Z",
        "0 0 ? * 7,         2027-01-01T00:00:00Z, 2027-01-02T23:00:00Z, 2027-01-09T23:00:00Z",
        "0 0 * * SUN-MON,   2027-01-01T00:00:00Z, 2027-01-02T23:00:00Z, 2027-01-03T23:00:00Z",
        "0 0 * * */2,       2027-01-01T00:00:00Z, 2027-01-01T23:00:00Z, 2027-01-02T23:00:00Z",
        "'  @Monthly ',     2027-01-01T00:00:00Z, 2027-01-31T23:00:00Z, 2027-02-28T23:00:00Z"
    })
    void theNextTwoTimes(String cron, Instant after, Instant first, Instant second) {
        var times = new CronTimes(cron, BERLIN);
        assertThat(List.of(times.next(after), times.next(first))).containsExactly(first, second);
        assertThat(times.latest(second.minusMillis(1))).isEqualTo(first);
        assertThat(times.latest(second)).isEqualTo(second);
    }

    @Test
    void aTimeOfDayComesOnceADayAcrossEveryChangeOfTheClocks() {
        var random = new SplittableRandom(1);
        for (String name : List.of("Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "America/St_Johns")) {
            ZoneId zone = ZoneId.of(name);
            for (int round = 0; round < 20; round++) {
                LocalDate day = zone.getRules()
                        .nextTransition(
                                Instant.parse("2027-01-01T00:00:00Z").plus(Duration.ofDays(random.nextInt(900))))
                        .getDateTimeBefore()
                        .toLocalDate();
                List<Integer> minutes =
                        random.ints(0, 60).distinct().limit(2).sorted().boxed().toList();
                List<Instant> expected = IntStream.rangeClosed(-1, 1)
                        .mapToObj(day::plusDays)
                        .flatMap(date -> Stream.of(0, 2, 3, 23)
                                .flatMap(hour -> minutes.stream().map(minute -> date.atTime(hour, minute))))
                        .map(time -> time.atZone(zone).toInstant())
                        .distinct()
                        .sorted()
                        .toList();
                var times = new CronTimes(minutes.get(0) + "," + minutes.get(1) + " 0,2,3,23 * * *", zone);

                assertThat(Stream.iterate(expected.get(0), times::next).limit(expected.size()))
                        .as("%s on %s", times, day)
                        .isEqualTo(expected);
            }
        }
    }

    /** A field as it is typed, and the values that a CronJob takes it for. */
    private record Field(String text, IntPredicate has) {
        static Field random(RandomGenerator random, int least, int most) {
            int from = random.nextInt(least, most);
            int to = random.nextInt(from + 1, most + 1);
            int step = random.nextInt(2, 6);
            return switch (random.nextInt(8)) {
                case 0 -> new Field("" + from, value -> value == from);
                case 1 -> new Field(from + "," + to, value -> value == from || value == to);
                case 2 -> new Field(from + "-" + to, value -> value >= from && value <= to);
                case 3 -> new Field("*/" + step, value -> (value - least) % step == 0);
                case 4 ->
                    new Field(
                            from + "-" + to + "/" + step,
                            value -> value >= from && value <= to && (value - from) % step == 0);
                case 5 -> new Field(from + "/" + step, value -> value >= from && (value - from) % step == 0);
                default -> new Field("*", value -> true);
            };
        }
    }

    @Test
    void anExpressionMeansWhatItDoesInACronJob() {
        var random = new SplittableRandom(2);
        List<String> wrong = new ArrayList<>();
        for (int round = 0; round < 500; round++) {
            Field minute = Field.random(random, 0, 59);
            Field hour = Field.random(random, 0, 23);
            Field day = Field.random(random, 1, round % 2 == 0 ? 28 : 31);
            Field month = Field.random(random, 1, round % 2 == 0 ? 12 : 3);
            Field weekday = Field.random(random, 0, 6);
            boolean both = day.text().equals("*") || weekday.text().equals("*");
            LocalDateTime after = LocalDateTime.of(2027, 1, 1, 0, 0).plusSeconds(random.nextInt(40_000_000));
            Optional<LocalDateTime> expected = after.toLocalDate()
                    .datesUntil(after.toLocalDate().plusYears(9))
                    .filter(date -> month.has().test(date.getMonthValue()))
                    .filter(date -> both
                            ? day.has().test(date.getDayOfMonth())
                                    && weekday.has().test(date.getDayOfWeek().getValue() % 7)
                            : day.has().test(date.getDayOfMonth())
                                    || weekday.has().test(date.getDayOfWeek().getValue() % 7))
                    .flatMap(date -> IntStream.range(0, 1440).mapToObj(date.atStartOfDay()::plusMinutes))
                    .filter(time -> time.isAfter(after)
                            && hour.has().test(time.getHour())
                            && minute.has().test(time.getMinute()))
                    .findFirst();
            String cron = Stream.of(minute, hour, day, month, weekday)
                    .map(Field::text)
                    .collect(Collectors.joining(" "));
            expected.map(time -> time.toInstant(ZoneOffset.UTC))
                    .filter(time ->
                            !time.equals(new CronTimes(cron, ZoneOffset.UTC).next(after.toInstant(ZoneOffset.UTC))))
                    .ifPresent(time -> wrong.add(cron + " after " + after + " is " + time));
        }
        assertThat(wrong).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "0 0 30 2 *",
                "0 0 0 * * *",
                "61 * * * *",
                "*/0 * * * *",
                "daily",
                "@reboot",
                "0 0 * * -",
                "0 0 1- * *",
                ", * * * *"
            })
    void whatIsNoScheduleIsRefused(String cron) {
        assertThatThrownBy(() -> new CronTimes(cron, BERLIN))
                .isInstanceOf(TerminalException.class)
                .hasMessageContaining(cron);
    }
}
