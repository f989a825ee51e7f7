"""Headless Chromium on the daemon's page."""

import json
import shutil
import urllib.parse

from support.waiting import PATIENCE_SECONDS, wait_for


class Browser:
    def __init__(self):
        from selenium import webdriver

        options = webdriver.ChromeOptions()
        for argument in ("--headless=new", "--no-sandbox", "--disable-background-networking", "--no-proxy-server",
                         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"):
            options.add_argument(argument)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver = webdriver.Chrome(service=webdriver.chrome.service.Service(shutil.which("chromedriver")),
                                       options=options)
        self.driver.set_script_timeout(PATIENCE_SECONDS)
        self.actions = lambda: webdriver.ActionChains(self.driver, duration=20)
        self.resize(1280, 900)

    def resize(self, width, height):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                    {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def open(self, url):
        self.driver.get("about:blank")
        self.driver.get(url)
        self.settle()

    def settle(self):
        """Until the view that the address names is drawn."""
        self.driver.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
        wait_for(lambda: self.run("return document.querySelector('main').ariaBusy") == "false", "the view")

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])].map(node => node.textContent)", selector)

    def text(self):
        return self.texts("main")[0]

    def press(self, text, selector="a, button, label"):
        """With the keyboard, and in one step with finding it, since live views replace their controls."""
        self.run("""const found = [...document.querySelectorAll(arguments[1])]
                      .find(node => node.textContent.trim().startsWith(arguments[0]));
                    (found.control ?? found).focus();""", text, selector)
        is_box = self.run("return document.activeElement.type") == "checkbox"
        self.actions().send_keys(" " if is_box else "\n").perform()
        self.settle()

    def drag(self, chart, start, end):
        """Across shares of the width of the chart with that title."""
        over = self.run("""const over = [...document.querySelectorAll('.chart')]
                             .find(node => node.textContent.startsWith(arguments[0])).querySelector('.u-over');
                           over.scrollIntoView({block: 'center'});
                           return over;""", chart)
        width = over.size["width"]
        self.actions().move_to_element_with_offset(over, round((start - 0.5) * width), 0).click_and_hold() \
            .move_by_offset(round((end - start) * width), 0).release().perform()
        self.settle()

    def state(self):
        return dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(self.driver.current_url).fragment))

    def take_logs(self):
        """The console's errors and warnings, and the hosts that were asked for anything."""
        errors = [entry["message"] for entry in self.driver.get_log("browser") if entry["level"] != "INFO"]
        events = [json.loads(entry["message"])["message"] for entry in self.driver.get_log("performance")]
        urls = [event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"]
        return errors, {urllib.parse.urlsplit(url).netloc for url in urls if url.startswith(("http", "ws"))}
