<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0" xmlns:g="http://base.google.com/ns/1.0">
  <channel>
    <title>Shop</title>
    <item>
      <g:id>007</g:id>
      <title>Trail boot, size 8</title>
      <description>Waxed &amp; welted, 6" high.</description>
      <link>https://shop.example/boot?size=8</link>
      <g:image_link>https://shop.example/boot.jpg</g:image_link>
      <g:availability>in stock</g:availability>
      <g:price>89.00 EUR</g:price>
      <g:brand>Fjällbo</g:brand>
      <g:mpn>KX-450</g:mpn>
      <g:gtin>0012345678905</g:gtin>
      <g:item_group_id>boot</g:item_group_id>
      <g:product_type>Shoes &gt; Boots</g:product_type>
      <g:expiration_date>2099-01-31</g:expiration_date>
    </item>
    <item>
      <g:id>008</g:id>
      <title>Trail boot, size 9</title>
      <description>Waxed &amp; welted, 6" high.</description>
      <link>https://shop.example/boot?size=9</link>
      <g:image_link>https://shop.example/boot.jpg</g:image_link>
      <g:availability>out_of_stock</g:availability>
      <g:price>89.00 EUR</g:price>
      <g:brand>Fjällbo</g:brand>
      <g:mpn>KX-451</g:mpn>
      <g:item_group_id>boot</g:item_group_id>
      <g:product_type>Shoes &gt; Boots</g:product_type>
    </item>
    <item>
      <g:id>009</g:id>
      <title>Wool sock</title>
      <description>Warm.</description>
      <link>https://shop.example/sock</link>
      <g:image_link>https://shop.example/sock.jpg</g:image_link>
      <g:availability>preorder</g:availability>
      <g:price>9.50 EUR</g:price>
      <g:brand>Knitto</g:brand>
      <g:product_type>Clothes &gt; Socks</g:product_type>
      <g:pause>ads</g:pause>
    </item>
  </channel>
</rss>
