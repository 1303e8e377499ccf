"""The shop's names and prices with Scrapy: `scrapy runspider scrapy_shop.py -a url=URL -o shop.csv`."""

import scrapy


class Shop(scrapy.Spider):
    name = "shop"

    async def start(self):
        yield scrapy.Request(self.url)

    def parse(self, response):
        yield from response.follow_all(css="a.item", callback=self.product)
        yield from response.follow_all(css="a[rel=next]")

    def product(self, response):
        yield {"name": response.css("h1::text").get(), "price": response.css(".price::text").get()}
