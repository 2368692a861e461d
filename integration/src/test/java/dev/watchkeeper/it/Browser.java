package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;

/** A headless Chromium, for pages on loopback. */
final class Browser implements AutoCloseable {
    final ChromeDriver driver;

    Browser(int width, int height) {
        var options = new ChromeOptions()
                .setBinary(ClusterTest.program("chromium", "chromium-browser", "google-chrome")
                        .toFile())
                .addArguments(
                        "--headless",
                        "--disable-gpu",
                        "--disable-quic",
                        "--no-first-run",
                        "--disable-background-networking",
                        "--disable-component-update",
                        "--disable-sync");
        if (System.getProperty("user.name").equals("root")) {
            options.addArguments("--no-sandbox");
        }
        driver = new ChromeDriver(
                new ChromeDriverService.Builder()
                        .usingDriverExecutable(
                                ClusterTest.program("chromedriver").toFile())
                        .build(),
                options);
        driver.executeCdpCommand(
                "Emulation.setDeviceMetricsOverride",
                Map.of("width", width, "height", height, "deviceScaleFactor", 1, "mobile", false));
    }

    Object run(String script) {
        return driver.executeScript(script);
    }

    String text(String selector) {
        return String.valueOf(driver.executeScript("return document.querySelector(arguments[0])?.innerText", selector));
    }

    void awaitText(String selector, String... parts) {
        await().untilAsserted(() -> assertThat(text(selector)).contains(parts));
    }

    /** The least contrast of any visible text against what is behind it, as WCAG defines it. */
    double contrast() {
        return ((Number) run("""
                const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(part => part / 255)
                    .map(part => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4)
                    .reduce((sum, part, i) => sum + part * [0.2126, 0.7152, 0.0722][i], 0.05);
                const behind = node => getComputedStyle(node).backgroundColor.startsWith('rgba') ? behind(node.parentElement) : getComputedStyle(node).backgroundColor;
                return Math.min(...[...document.querySelectorAll('body *')]
                    .filter(node => node.checkVisibility() && !node.disabled && [...node.childNodes].some(child => child.nodeType === 3 && child.data.trim()))
                    .map(node => light(getComputedStyle(node).color) / light(behind(node))).map(ratio => Math.max(ratio, 1 / ratio)));
                """)).doubleValue();
    }

    void save(String name) throws IOException {
        Files.write(Path.of("target", name + ".png"), driver.getScreenshotAs(org.openqa.selenium.OutputType.BYTES));
    }

    @Override
    public void close() {
        driver.quit();
    }
}
