package dev.watchkeeper.recorder.internal.journal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.transport.internal.json.Json;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

class ChangesTest {
    private static JsonNode json(String text) {
        return Json.tree(text.replace('\'', '"').getBytes(UTF_8));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '`',
            value = {
                "[{'name':'A'},{'name':'B'}]|[{'name':'B'}]|l.0 (A): removed, was {'name':'A'}",
                "[{'name':'A','v':1}]|[{'name':'Z'},{'name':'A','v':2}]|l.0 (Z): (none) -> {'name':'Z'}; l.1.v (A): 1 -> 2",
                "[{'type':'A'},{'type':'B'}]|[{'type':'B'},{'type':'A'}]|l: [{'type':'A'},{'type':'B'}] -> [{'type':'B'},{'type':'A'}]",
                "['a','b','c']|['b','c']|l.0: removed, was 'a'",
                "['a','b','a']|['x','b','a']|l.0: 'a' -> 'x'",
                "[{'name':'A','v':1},{'name':'A','v':2}]|[{'name':'A','v':2}]|l.0: removed, was {'name':'A','v':1}"
            })
    void aListIsComparedByItsKeysOrElseByItsValues(String before, String after, String said) {
        var changes = new Changes(json("{'l':" + before + "}"), json("{'l':" + after + "}"));
        assertThat(Changes.describe(changes.json())).isEqualTo(said.replace('\'', '"'));
    }

    private static String entry(String manager, int second, String fields) {
        return "{'manager':'%s','time':'2030-01-01T00:00:0%dZ','fieldsV1':{%s}}".formatted(manager, second, fields);
    }

    @Test
    void theSchemasKeysComeFirstAndEachElementHasItsOwnAuthor() {
        String element = "'f:l':{'k:{\\'host\\':\\'%s\\'}':{'f:name':{}}}";
        JsonNode earlier = json(
                "[" + entry("alice", 1, element.formatted("a")) + "," + entry("bob", 1, element.formatted("b")) + "]");
        var changes = new Changes(
                json("{'l':[{'host':'a','name':'x'},{'host':'b','name':'y'}]}"),
                json("{'l':[{'host':'a','name':'x'},{'host':'b','name':'z'}]}"),
                earlier);
        assertThat(Changes.describe(changes.json())).isEqualTo("l.1.name (b): \"y\" -> \"z\"");
        assertThat(Authors.of(changes, earlier, earlier, true)).isEqualTo(new Authors(List.of("bob"), false));
    }

    @Test
    void afterSeveralWritesARemovalIsNotPinnedOnWhoeverHasWrittenSomethingElse() {
        JsonNode earlier = json("[" + entry("alice", 1, "'f:a':{}") + "]");
        JsonNode later = json("[" + entry("bob", 5, "'f:b':{}") + "]");
        var changes = new Changes(json("{'a':1}"), json("{'b':1}"), later);
        assertThat(Authors.of(changes, earlier, later, true)).isEqualTo(new Authors(List.of("bob"), false));
        assertThat(Authors.of(changes, earlier, later, false)).isEqualTo(new Authors(List.of("bob"), true));
    }

    @Test
    void aNewOrderOfAListWithKeysHasNoKnownAuthor() {
        JsonNode entries =
                json("[" + entry("helm", 1, "'f:l':{'k:{\\'name\\':\\'A\\'}':{},'k:{\\'name\\':\\'B\\'}':{}}") + "]");
        var changes = new Changes(
                json("{'l':[{'name':'A'},{'name':'B'}]}"), json("{'l':[{'name':'B'},{'name':'A'}]}"), entries);
        assertThat(Authors.of(changes, entries, entries, true)).isEqualTo(new Authors(List.of(), true));
    }

    @Test
    void ofALongTextThePartThatDiffersIsShown() {
        String text = "{'f':'" + "a".repeat(200) + "%s" + "z".repeat(200) + "'}";
        assertThat(Changes.describe(new Changes(json(text.formatted("old")), json(text.formatted("new"))).json()))
                .containsSubsequence("aold", "->", "anew");
    }

    @Test
    void aFieldThatSomeoneElseStillHoldsIsNotPinnedOnTheWriter() {
        String held = entry("alice", 1, "'f:a':{}");
        JsonNode later = json("[" + held + "," + entry("bob", 5, "'f:b':{}") + "]");
        assertThat(Authors.of(
                                new Changes(json("{'a':1}"), json("{'a':2,'b':1}"), later),
                                json("[" + held + "]"),
                                later,
                                true)
                        .someUnknown())
                .isTrue();
    }
}
