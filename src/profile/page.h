/* The files page.html, page.css and page.js, which profile.am turns into C. */
#ifndef MEP_PROFILE_PAGE_H
#define MEP_PROFILE_PAGE_H

extern const unsigned char mep_page_html[], mep_page_css[], mep_page_js[];

#endif
